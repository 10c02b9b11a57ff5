//! The typed decoders: for each instruction one line, from which a macro declares its variant and reads it.

use quote::quote;

use super::{Emitter, KindNames, compact, file};
use crate::spirv::model::{Category, InstructionSet, Operand, Quantity};
use crate::spirv::names::{self, Scope};
use crate::{File, Result};

pub(super) fn emit(emitter: &Emitter) -> Result<File> {
    let mut file = file("decoder");
    file.raw("\nuse crate::typed::Reader;\nuse crate::*;\n");
    decoded(
        emitter,
        &emitter.model.core,
        "An instruction with its operands by name, from [`Module::decode`].",
        &mut file,
    );
    Ok(file)
}

pub(super) fn extended(emitter: &Emitter, set: &InstructionSet, file: &mut File) {
    decoded(emitter, set, "An instruction of this set with its operands by name.", file);
    file.raw(&format!("decodes_set!({});\n", set.rust_name));
}

fn decoded(emitter: &Emitter, set: &InstructionSet, doc: &str, file: &mut File) {
    let mut scope = Scope::new("Unknown");
    file.raw(&format!("\ndecoded! {{ {doc:?}, 'a,\n"));
    for instruction in &set.instructions {
        let name = instruction.decoded_as.as_ref().unwrap_or(&instruction.name);
        let name = scope.claim(names::constant(names::without_op(name), "Op"));
        let fields = emitter.operand_names(&instruction.operands);
        let declare = |(field, operand)| format!("{field}: {}", field_type(emitter, &instruction.name, operand));
        let declared: Vec<_> = fields.iter().zip(&instruction.operands).map(declare).collect();
        file.raw(&format!("{} {name} {{ {} }}\n", instruction.opcode, declared.join(", ")));
    }
    file.raw("}\n");
}

fn field_type(emitter: &Emitter, instruction: &str, operand: &Operand) -> String {
    let special = |names: &KindNames| match (names.kind.category, &names.path) {
        (Category::String, _) => quote!(Text<'a>),
        (Category::Number, _) => quote!(Number<'a>),
        (Category::SpecOpcode, _) => quote!(Parameterized<'a, Op>),
        (_, path) => quote!(Parameterized<'a, #path>),
    };
    let value = match emitter.kind(&operand.kind).kind.category {
        // The grammar does not say that a case is as wide as the selector.
        Category::Pair if instruction == "OpSwitch" => quote!((Number<'a>, Id)),
        _ => emitter.value_type(&operand.kind, &special),
    };
    let value = compact(&value);
    match operand.quantity {
        Quantity::One => value,
        Quantity::Optional => format!("Option<{value}>"),
        Quantity::Any => format!("List<'a, {value}>"),
    }
}
