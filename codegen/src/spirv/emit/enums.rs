//! The open enums and masks: their constants, their groups, and constructors for enumerants with parameters.

use proc_macro2::Ident;
use quote::{format_ident, quote};

use super::{Emitter, builder, decoder, doc, file, module_of, number, plain};
use crate::spirv::model::{Category, InstructionSet, Kind};
use crate::spirv::names::{self, Scope};
use crate::{File, Result};

/// What the crate's macros already define on an enum.
const METHODS: &str = "KIND SET name from_name info bits contains intersects implies has_result has_result_type all";

pub(super) fn core(emitter: &Emitter) -> Result<File> {
    let model = emitter.model;
    let mut file = file("enums");
    file.raw("\nuse crate::{ExtSet, Extension, Id, Kind, Op, With};\n");
    opcodes(emitter, &model.core, &format_ident!("Op"), &mut file);

    let extensions = emitter.extensions.iter().zip(0..).map(|(name, index)| format!("{name} = {index}"));
    members(emitter, "Extension", &format_ident!("Extension"), extensions, &mut file);
    let sets = model.sets.iter().zip(0..).map(|(set, index)| {
        let (doc, name, index) = (doc(&format!("`{}`", set.import_name)), names::ident(&set.rust_name), number(index));
        quote!(#doc pub const #name: Self = Self(#index);)
    });
    file.items(quote!(impl ExtSet { #(#sets)* }))?;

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
        opcodes(emitter, set, &name, &mut file);
        file.raw(&format!("\npub mod {module} {{\n#[allow(unused_imports)]\nuse crate::{{typed::Reader, *}};\n"));
        for kind in emitter.model.kinds.iter().filter(|kind| kind.split_name().0 == Some(&set.file)) {
            declare(emitter, kind, &mut file)?;
        }
        decoder::extended(emitter, set, &mut file);
        file.raw("}\n");
    }
    Ok(file)
}

fn opcodes(emitter: &Emitter, set: &InstructionSet, name: &Ident, file: &mut File) {
    let mut scope = Scope::new(METHODS);
    let items = set.instructions.iter().flat_map(|item| item.names().map(|name| (name, item.opcode)));
    let constants = items
        .map(|(name, opcode)| format!("{} = {opcode}", scope.claim(names::constant(names::without_op(name), "Op"))));
    members(emitter, &set.rust_name, name, constants, file);
}

fn declare(emitter: &Emitter, kind: &Kind, file: &mut File) -> Result<()> {
    let (declaration, literal): (_, fn(u32) -> String) = match kind.category {
        Category::Value => ("value_enum", |value| value.to_string()),
        Category::Mask => ("mask", |bits| format!("{bits:#x}")),
        _ => return Ok(()),
    };
    let (name, constant) = (&emitter.kind(&kind.name).name, &emitter.kind(&kind.name).constant);
    file.raw(&format!("\n{declaration}!({name}, {constant});\n"));
    let prefix = name.to_string();
    let groups = emitter.model.facts.groups.iter().filter(|group| group.kind == kind.name);
    let mut scope = Scope::new(&groups.fold(METHODS.to_owned(), |names, group| format!("{names} is_{}", group.name)));
    let items = kind.enumerants.iter().flat_map(|item| item.names().map(|name| (name, literal(item.value))));
    let constants = items.map(|(name, value)| format!("{} = {value}", scope.claim(names::constant(name, &prefix))));
    members(emitter, &kind.name, name, constants, file);

    let mut constructors = Vec::new();
    for enumerant in kind.enumerants.iter().filter(|enumerant| !enumerant.parameters.is_empty()) {
        let (value, parameters) = (number(enumerant.value), &enumerant.parameters);
        let names = emitter.operand_names(parameters);
        let types: Vec<_> = parameters.iter().map(|parameter| builder::parameter_type(emitter, parameter)).collect();
        for function in enumerant.names().map(|name| scope.claim(names::snake(name))) {
            constructors.push(quote! {
                #[inline]
                pub fn #function(#(#names: #types),*) -> With<Self> { With::encode(Self(#value), &[#(&#names),*]) }
            });
        }
    }
    if !constructors.is_empty() {
        file.unwrapped_items(quote!(impl #name { #(#constructors)* }))?;
    }
    Ok(())
}

/// The constants of the type `name`, and the groups that overlays make of `kind`.
fn members(emitter: &Emitter, kind: &str, name: &Ident, constants: impl Iterator<Item = String>, file: &mut File) {
    let constants: String = constants.map(|constant| constant + ",\n").collect();
    file.raw(&format!("\nimpl {name} {{\nconstants! {{\n{constants}}}\n"));
    for group in emitter.model.facts.groups.iter().filter(|group| group.kind == kind) {
        let runs = group.values.chunk_by(|a, b| a + 1 == *b).map(|run| match *run {
            [first, .., last] => format!("{first}..={last}"),
            _ => run[0].to_string(),
        });
        // An older release may have none of the members.
        let pattern = runs.reduce(|all, run| format!("{all} | {run}")).unwrap_or_else(|| "usize::MAX".to_owned());
        file.raw(&format!("group!({:?}, is_{}: {pattern});\n", plain(&group.doc), group.name));
    }
    file.raw("}\n");
}
