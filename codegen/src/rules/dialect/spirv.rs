//! Right sides that are SPIR-V. The context has `fn emit(&mut self, Opcode, Operands, Type, &[Term]) -> Term`.
//!
//! An instruction that `grammars/ir/spirv.json` equates with one IR operation is typed by that operation's signature.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::{Dialect, Emission, Instruction, Targets};
use crate::Model;
use crate::ir::{Property, Slot};
use crate::meanings::Meaning;
use crate::spirv::{self, Category, Quantity};

pub(super) struct Spirv<'a> {
    model: &'a Model,
    /// `OpName` for the core, and `Set.Name` for an extended set.
    instructions: Vec<(String, Option<&'a str>, &'a spirv::Instruction)>,
}

impl<'a> Spirv<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        let core = model.spirv.core.instructions.iter().map(|row| (row.name.clone(), None, row));
        let extended = model.spirv.sets.iter().flat_map(|set| {
            let name = set.rust_name.as_str();
            set.instructions.iter().map(move |row| (format!("{name}.{}", row.name), Some(name), row))
        });
        Self { model, instructions: core.chain(extended).collect() }
    }

    fn find(&self, name: &str) -> Option<(Option<&'a str>, &'a spirv::Instruction)> {
        self.instructions.iter().find(|(known, ..)| known == name).map(|&(_, set, row)| (set, row))
    }

    fn meaning(&self, name: &str) -> Meaning<'a> {
        let found = self.find(name).map(|(set, row)| self.model.meanings.of(set, &row.rust_name(), &self.model.ir));
        found.unwrap_or_default()
    }
}

impl Dialect for Spirv<'_> {
    fn imports(&self) -> TokenStream {
        quote! {
            use opsmith_spirv as spv;
            use crate::rules::{Opcode, Operands};
        }
    }

    fn names(&self) -> Vec<&str> {
        self.instructions.iter().map(|(name, ..)| name.as_str()).collect()
    }

    fn opcode(&self, name: &str) -> Option<TokenStream> {
        let (set, row) = self.find(name)?;
        let constant = format_ident!("{}", row.rust_name());
        Some(match set.map(|set| format_ident!("{set}")) {
            Some(set) => quote!(Opcode::Extended(spv::ExtSet::#set, spv::ext::#set::#constant.0)),
            None => quote!(Opcode::Core(spv::Op::#constant)),
        })
    }

    fn instruction(&self, name: &str, count: usize, _: Targets) -> Option<Result<Instruction, String>> {
        let ((set, row), meaning) = (self.find(name)?, self.meaning(name));
        let required: Vec<_> = row.args().iter().filter(|operand| operand.quantity == Quantity::One).collect();
        let is_id = |kind| self.model.spirv.kind(kind).is_some_and(|kind| kind.category == Category::Id);
        let wanted = required.len() - usize::from(meaning.is_scoped);
        Some(if set.is_none() && !row.has_result_type() {
            Err(format!("`{name}` gives no value"))
        } else if !required.iter().all(|operand| is_id(&operand.kind)) {
            Err(format!("`{name}` takes a literal, which only a builder can give"))
        } else if count != wanted {
            Err(format!("`{name}` takes {wanted} operands, not {count}"))
        } else {
            let (operands, results) = match meaning.operation {
                Some(operation) => (operation.signature.operands.clone(), operation.signature.results.clone()),
                None => (vec![Slot::Described; count], vec![Slot::Described]),
            };
            Ok(Instruction { operands, results, needs_type: true })
        })
    }

    fn emit(&self, Emission { name, modifiers, index, ty, arguments, .. }: Emission) -> Result<TokenStream, String> {
        if !modifiers.is_empty() || index.is_some() {
            return Err("a SPIR-V instruction takes no flags and no index".to_owned());
        }
        let (opcode, Meaning { operation, is_scoped }) = (self.opcode(name), self.meaning(name));
        let elementwise = operation.filter(|operation| operation.is(Property::Elementwise));
        let slots = elementwise.iter().flat_map(|operation| &operation.signature.operands);
        let spread = slots.enumerate().filter(|(_, slot)| matches!(slot, Slot::Whole(_))).map(|(place, _)| 1 << place);
        let spread = Literal::u8_unsuffixed(spread.sum());
        Ok(quote!(cx.emit(#opcode, Operands { spread: #spread, is_scoped: #is_scoped }, #ty, &[#(#arguments),*])))
    }
}
