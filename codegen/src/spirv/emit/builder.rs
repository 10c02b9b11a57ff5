//! The typed encoders: a method of `Builder` for each instruction, and one more for each optional operand.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{Emitter, KindNames, compact, doc, file, number};
use crate::spirv::model::{Category, Instruction, InstructionSet, Operand, Quantity};
use crate::spirv::names::{self, Scope};
use crate::{File, Result};

/// The hand-written methods of `Builder`.
const METHODS: &str = "new version reserve defining distinct emit emit_result emit_in emit_ext import declare_needs \
    finish encode encode_result encode_ext number cases append assemble";

pub(super) fn emit(emitter: &Emitter) -> Result<File> {
    let mut scope = Scope::new(METHODS);
    let mut file = file("builder");
    file.raw("\nuse crate::*;\n");
    for set in emitter.model.all_sets() {
        let (mut rows, mut methods) = (String::new(), TokenStream::new());
        for instruction in &set.instructions {
            let args = instruction.args();
            let required = args.iter().take_while(|operand| operand.quantity != Quantity::Optional).count();
            for name in instruction.names().map(names::without_op) {
                let owner = if set.import_name.is_empty() { "" } else { &set.rust_name };
                let stem = names::snake(&format!("{owner} {name}"));
                let names = emitter.operand_names(args);
                for count in required..=args.len() {
                    let name = match count.checked_sub(1).filter(|_| count > required) {
                        Some(last) => names::snake(&format!("{stem} with {}", names[last]).replace("r#", "")),
                        None => stem.clone(),
                    };
                    let name = scope.claim(name);
                    match row(emitter, set, instruction, &name, count) {
                        Some(row) => rows += &row,
                        None => methods.extend(method(emitter, set, instruction, &name, count)),
                    }
                }
            }
        }
        file.raw(&format!("\nimpl Builder {{\n{rows}}}\n"));
        if !methods.is_empty() {
            file.unwrapped_items(quote!(impl Builder { #methods }))?;
        }
    }
    Ok(file)
}

/// One line for the `method!` macro, if each of the first `count` operands is written as it is given.
fn row(
    emitter: &Emitter,
    set: &InstructionSet,
    instruction: &Instruction,
    name: &Ident,
    count: usize,
) -> Option<String> {
    let args = &instruction.args()[..count];
    let is_special = |operand: &Operand| {
        let names = emitter.kind(&operand.kind);
        names.has_parameters || matches!(names.kind.category, Category::Number | Category::SpecOpcode)
    };
    if instruction.name == "OpSwitch" || args.iter().any(is_special) {
        return None;
    }
    let parameter = |(operand, name)| format!("{name}: {}", compact(&parameter_type(emitter, operand)));
    let parameters: Vec<_> = args.iter().zip(parameter_names(emitter, args)).map(parameter).collect();
    let form = match instruction.operands.len() - instruction.args().len() {
        _ if !set.import_name.is_empty() => &format!("extended {}", set.rust_name),
        0 => "plain",
        1 => "untyped",
        _ => "typed",
    };
    let title = names::constant(&instruction.name, "Op");
    Some(format!("method!({form} {title} {}, {name}({}));\n", instruction.opcode, parameters.join(", ")))
}

fn parameter_names(emitter: &Emitter, args: &[Operand]) -> Vec<Ident> {
    let distinct = |name: Ident| if name == "result_type" { names::ident("result_type_operand") } else { name };
    emitter.operand_names(args).into_iter().map(distinct).collect()
}

/// The method that takes the first `count` of an instruction's operands.
fn method(
    emitter: &Emitter,
    set: &InstructionSet,
    instruction: &Instruction,
    name: &Ident,
    count: usize,
) -> TokenStream {
    let args = &instruction.args()[..count];
    let names = parameter_names(emitter, args);
    let category = |operand: &Operand| emitter.kind(&operand.kind).kind.category;
    let is_switch = instruction.name == "OpSwitch";
    let parameters = args.iter().zip(&names).map(|(operand, name)| match category(operand) {
        Category::Pair if is_switch => quote!(#name: &[(u64, Id)]),
        Category::SpecOpcode => quote!(#name: Op, operands: &[u32]),
        _ => {
            let ty = parameter_type(emitter, operand);
            quote!(#name: #ty)
        }
    });
    let values = args.iter().zip(&names).map(|(operand, name)| match category(operand) {
        Category::Pair if is_switch => quote!(&self.cases(selector, #name)),
        Category::Number => quote!(&self.number(result_type, #name)),
        Category::SpecOpcode => quote!(&#name, &operands),
        _ if emitter.kind(&operand.kind).has_parameters && operand.quantity != Quantity::Any => quote!(&#name.into()),
        _ => quote!(&#name),
    });
    let (values, opcode) = (quote!(&[#(#values),*]), number(instruction.opcode));
    let (typed, result, body) = if !set.import_name.is_empty() {
        let set = names::ident(&set.rust_name);
        (true, true, quote!(self.encode_ext(ExtSet::#set, #opcode, result_type, #values)))
    } else if instruction.has_result_type() {
        (true, true, quote!(self.encode_result(Op(#opcode), Some(result_type), #values)))
    } else if instruction.has_result() {
        (false, true, quote!(self.encode_result(Op(#opcode), None, #values)))
    } else {
        (false, false, quote!(self.encode(Op(#opcode), #values)))
    };
    let (typed, result) = (typed.then(|| quote!(result_type: Id,)), result.then(|| quote!(-> Id)));
    let doc = doc(&format!("`{}`", instruction.name));
    quote!(#doc #[inline] pub fn #name(&mut self, #typed #(#parameters),*) #result { #body })
}

/// The type in which a caller gives an operand.
pub(super) fn parameter_type(emitter: &Emitter, operand: &Operand) -> TokenStream {
    let special = |names: &KindNames| match (names.kind.category, &names.path) {
        (Category::String, _) => quote!(&str),
        (Category::Number, _) => quote!(u64),
        (Category::SpecOpcode, _) => quote!(Op),
        (_, path) if operand.quantity == Quantity::Any => quote!(With<#path>),
        (_, path) => quote!(impl Into<With<#path>>),
    };
    let value = emitter.value_type(&operand.kind, &special);
    if operand.quantity == Quantity::Any { quote!(&[#value]) } else { value }
}
