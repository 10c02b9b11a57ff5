//! The open enums and masks: their constants, their groups, and constructors for enumerants with parameters.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::{Emitter, builder, decoder, doc, file, module_of, number};
use crate::spirv::model::{Category, InstructionSet, Kind};
use crate::spirv::names::{self, Scope};
use crate::{File, Result};

/// What the crate's macros already define on an enum.
const METHODS: &str = "KIND SET name from_name info bits contains intersects implies has_result has_result_type all";

pub(super) fn core(emitter: &Emitter) -> Result<File> {
    let model = emitter.model;
    let mut file = file("enums");
    file.raw("\nuse crate::{ExtSet, Extension, Id, Kind, Op, With};\n");
    file.items(opcodes(emitter, &model.core, &format_ident!("Op")))?;

    let (indices, groups) = ((0..).map(number), groups(emitter, "Extension"));
    let extensions =
        emitter.extensions.iter().zip(indices).map(|(name, index)| quote!(pub const #name: Self = Self(#index);));
    let sets = model.sets.iter().zip(0..).map(|(set, index)| {
        let (doc, name, index) = (doc(&format!("`{}`", set.import_name)), names::ident(&set.rust_name), number(index));
        quote!(#doc pub const #name: Self = Self(#index);)
    });
    file.items(quote!(impl Extension { #(#extensions)* #groups } impl ExtSet { #(#sets)* }))?;

    for kind in model.kinds.iter().filter(|kind| kind.split_name().0.is_none()) {
        declare(emitter, kind, &mut file)?;
    }
    Ok(file)
}

pub(super) fn extended(emitter: &Emitter) -> Result<File> {
    let mut file = file("ext");
    file.raw("\n//! The extended instruction sets: a type for the numbers of each, and a module for the rest of it.\n");
    file.raw("\nuse crate::ExtSet;\n");
    for set in &emitter.model.sets {
        let (name, module) = (names::ident(&set.rust_name), module_of(set));
        file.raw(&format!("\nextended_set!({name});\n"));
        file.items(opcodes(emitter, set, &name))?;
        file.raw(&format!("\npub mod {module} {{\n#[allow(unused_imports)]\nuse crate::{{typed::Reader, *}};\n"));
        for kind in emitter.model.kinds.iter().filter(|kind| kind.split_name().0 == Some(&set.file)) {
            declare(emitter, kind, &mut file)?;
        }
        decoder::extended(emitter, set, &mut file);
        file.raw("}\n");
    }
    Ok(file)
}

fn opcodes(emitter: &Emitter, set: &InstructionSet, name: &Ident) -> TokenStream {
    let mut scope = Scope::new(METHODS);
    let items = set.instructions.iter().flat_map(|item| item.names().map(|name| (name, number(item.opcode))));
    let constants = items.map(|(name, opcode)| {
        let name = scope.claim(names::constant(names::without_op(name), "Op"));
        quote!(pub const #name: Self = Self(#opcode);)
    });
    let groups = groups(emitter, &set.rust_name);
    quote!(impl #name { #(#constants)* #groups })
}

fn declare(emitter: &Emitter, kind: &Kind, file: &mut File) -> Result<()> {
    let (declaration, literal): (_, fn(u32) -> Literal) = match kind.category {
        Category::Value => ("value_enum", number),
        Category::Mask => ("mask", |bits| format!("{bits:#x}").parse().expect("hexadecimal is a literal")),
        _ => return Ok(()),
    };
    let (name, constant) = (&emitter.kind(&kind.name).name, &emitter.kind(&kind.name).constant);
    let prefix = name.to_string();
    let groups = emitter.model.facts.groups.iter().filter(|group| group.kind == kind.name);
    let mut scope = Scope::new(&groups.fold(METHODS.to_owned(), |names, group| format!("{names} is_{}", group.name)));
    let mut items = Vec::new();
    for enumerant in &kind.enumerants {
        let value = literal(enumerant.value);
        let constants = enumerant.names().map(|name| scope.claim(names::constant(name, &prefix)));
        items.extend(constants.map(|name| quote!(pub const #name: Self = Self(#value);)));
    }
    for enumerant in kind.enumerants.iter().filter(|enumerant| !enumerant.parameters.is_empty()) {
        let (value, parameters) = (literal(enumerant.value), &enumerant.parameters);
        let names = emitter.operand_names(parameters);
        let types: Vec<_> = parameters.iter().map(|parameter| builder::parameter_type(emitter, parameter)).collect();
        for function in enumerant.names().map(|name| scope.claim(names::snake(name))) {
            items.push(quote! {
                #[inline]
                pub fn #function(#(#names: #types),*) -> With<Self> { With::encode(Self(#value), &[#(&#names),*]) }
            });
        }
    }
    let groups = self::groups(emitter, &kind.name);
    file.raw(&format!("\n{declaration}!({name}, {constant});\n"));
    file.items(quote!(impl #name { #(#items)* #groups }))?;
    Ok(())
}

fn groups(emitter: &Emitter, kind: &str) -> TokenStream {
    let groups = emitter.model.facts.groups.iter().filter(|group| group.kind == kind).map(|group| {
        let (doc, name) = (doc(&group.doc), format_ident!("is_{}", group.name));
        let runs = group.values.chunk_by(|a, b| a + 1 == *b).map(|run| match *run {
            [first, .., last] => format!("{first}..={last}"),
            _ => run[0].to_string(),
        });
        let pattern: TokenStream = runs.collect::<Vec<_>>().join(" | ").parse().expect("numbers make a pattern");
        let body = if pattern.is_empty() { quote!(false) } else { quote!(matches!(self.0, #pattern)) };
        quote!(#doc #[inline] pub const fn #name(self) -> bool { #body })
    });
    groups.collect()
}
