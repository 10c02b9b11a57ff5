//! `Role`, `Special`, and the tables of constants, symbols and packed parts.

use proc_macro2::Literal;
use quote::{format_ident, quote};

use super::{enumeration, member_enumeration, segments, set};
use crate::amd::Model;
use crate::amd::names::variant;
use crate::amd::operand::{CODE_BITS, code_bit};
use crate::amd::shape::MAX_OPERANDS;
use crate::amd::signature::{CLASS_FLAGS, Class};
use crate::amd::vocabulary::{Constant, Special, Symbol, Widths};
use crate::output::slice;
use crate::{File, Result};

pub(super) fn emit(model: &Model, file: &mut File) -> Result<()> {
    file.items(quote! {
        use crate::tables::{FloatConstant, Part, Set, SpecialRow, Symbol, Symbols};
    })?;
    let constant = |name: &str, bits: u16| (format_ident!("{}", name.to_uppercase()), Literal::u16_unsuffixed(bits));
    let (classes, class_bits): (Vec<_>, Vec<_>) =
        CLASS_FLAGS.iter().map(|name| constant(name, Class::bit(name))).unzip();
    let (codes, code_bits): (Vec<_>, Vec<_>) = CODE_BITS.iter().map(|name| constant(name, 1 << code_bit(name))).unzip();
    file.items(quote! {
        pub(crate) const MAX_OPERANDS: usize = #MAX_OPERANDS;

        /// What an operand accepts.
        #[allow(dead_code, reason = "special registers have their classes as numbers")]
        pub(crate) mod class { #(pub(crate) const #classes: u16 = #class_bits;)* }

        /// The bits of a register operand's code above its number.
        pub(crate) mod code { #(pub(crate) const #codes: u64 = #code_bits;)* }
    })?;
    let roles = &model.instructions.roles;
    file.items(member_enumeration("Role", "What an operand is for, in every generation and form.", roles))?;
    file.array("ROLES", "(Role, u8)", roles.iter().map(|role| format!("(Role::{}, {})", role.name, role.default)));
    emit_specials(model, file)?;
    emit_constants(model, file);

    let symbol = |Symbol { name, value, pair, on }: &Symbol| {
        format!("Symbol {{ name: {name:?}, value: {value}, pair: {pair:?}, on: {} }}", set(*on))
    };
    for (name, symbols) in &model.vocabulary.symbols {
        let name = name.to_uppercase();
        file.table(&format!("const {name}_ROWS: &[Symbol] = &"), symbols.iter().map(symbol));
        file.raw(&format!("pub(crate) const {name}: Symbols = Symbols({name}_ROWS);\n"));
    }
    file.raw(
        "\n#[rustfmt::skip]\npub(crate) mod parts {\n    use super::{Part, Set};\n    use crate::tables::bits;\n\n",
    );
    for (name, places) in &model.vocabulary.parts {
        let places = slice(places.iter().map(|(on, bits)| format!("({}, {})", set(*on), segments(bits))));
        file.raw(&format!("    pub(crate) const {}: Part = Part({name:?}, {places});\n", name.to_uppercase()));
    }
    file.raw("}\n");
    Ok(())
}

fn emit_specials(model: &Model, file: &mut File) -> Result<()> {
    let specials = &model.vocabulary.specials;
    let rust_name = |special: &Special| variant(&special.name).expect("the reader checked the name");
    let declared: Vec<_> =
        specials.iter().filter_map(|(special, _)| Some((rust_name(special), special.doc.clone()?))).collect();
    let variants = declared.iter().map(|(name, doc)| (name.as_str(), doc.clone()));
    file.items(enumeration("Special", "A register that has a name, not a number.", variants))?;
    file.array("SPECIAL_VARIANTS", "Special", declared.iter().map(|(name, _)| format!("Special::{name}")));
    let rows = specials.iter().map(|(special, on)| {
        let widths = match special.bits {
            Widths::One => 1,
            Widths::Two => 2,
            Widths::OneOrTwo => 3,
            Widths::Any => u32::MAX,
        };
        format!(
            "SpecialRow {{ special: Special::{}, name: {:?}, text: {:?}, code: {}, widths: {widths:#x}, class: {:#x}, on: {} }}",
            rust_name(special),
            special.name,
            special.text.as_ref().unwrap_or(&special.name),
            special.code,
            Class::bit(special.class.as_deref().unwrap_or("sgpr")),
            set(*on),
        )
    });
    file.array("SPECIALS", "SpecialRow", rows);
    let moved =
        |(special, _): &(Special, _)| Some(format!("(Special::{}, {:?})", rust_name(special), special.hwreg.as_ref()?));
    file.table("pub(crate) static MOVED_SPECIALS: &[(Special, &str)] = &", specials.iter().filter_map(moved));
    Ok(())
}

fn emit_constants(model: &Model, file: &mut File) {
    let (mut integers, mut floats) = (Vec::new(), Vec::new());
    for (constant, on) in &model.vocabulary.constants {
        match constant {
            Constant::Integers { code, integers: [first, last] } => integers.push(format!("({code}, {first}, {last})")),
            Constant::Literal { code, literal } => _ = file.raw(&format!("\npub(crate) const LITERAL{literal}_CODE: u8 = {code};\n")),
            Constant::Float { code, text, text64, f16, bf16, f32, f64 } => floats.push(format!(
                "FloatConstant {{ code: {code}, text: [{text:?}, {:?}], bits: [0x{f16}, 0x{bf16}, 0x{f32}, 0x{f64}], on: {} }}",
                text64.as_ref().unwrap_or(text),
                set(*on),
            )),
        }
    }
    file.table("pub(crate) const INTEGER_CONSTANTS: &[(u8, i8, i8)] = &", integers);
    file.table("pub(crate) const FLOAT_CONSTANTS: &[FloatConstant] = &", floats);
}
