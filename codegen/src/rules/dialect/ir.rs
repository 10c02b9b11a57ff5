//! Right sides that are IR. The context has `fn emit(&mut self, Op, Attribute, Flags, Option<Type>, &[Term]) -> Term`,
//! `op` and `typed` for what has no attribute or flags, and `fn root_flags(&self) -> Flags`.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Dialect, Emission, Instruction, Targets};
use crate::ir::{self, Attribute, Slot};
use crate::rules::pattern;

pub(super) struct Ir<'a>(pub(super) &'a ir::Model);

impl Dialect for Ir<'_> {
    fn imports(&self) -> TokenStream {
        TokenStream::new()
    }

    fn sorts_operands(&self) -> bool {
        true
    }

    fn terms_are_values(&self) -> bool {
        true
    }

    fn names(&self) -> Vec<&str> {
        self.0.operations().map(|operation| operation.name.as_str()).collect()
    }

    fn opcode(&self, name: &str) -> Option<TokenStream> {
        self.0.operation(name).map(|_| pattern::op_path(name))
    }

    fn instruction(&self, name: &str, count: usize, _: Targets) -> Option<Result<Instruction, String>> {
        self.0.operation(name)?;
        Some(pattern::operation(self.0, name, count, false).map(|operation| {
            let (operands, results) = (operation.signature.operands.clone(), operation.signature.results.clone());
            let needs_type = match results.first() {
                Some(slot @ Slot::Whole(variable)) => variable.range.single().is_none() && !operands.contains(slot),
                other => other == Some(&Slot::Described),
            };
            Instruction { operands, results, needs_type }
        }))
    }

    fn emit(&self, Emission { name, modifiers, index, ty, arguments, .. }: Emission) -> Result<TokenStream, String> {
        let is_bare = modifiers.is_empty() && index.is_none();
        let attribute = match (pattern::operation(self.0, name, arguments.len(), index.is_some())?.attribute, index) {
            (Attribute::None, _) => quote!(Attribute::None),
            (_, Some(index)) => quote!(Attribute::Index(#index as u32)),
            _ => return Err(format!("`{name}` carries something that this rule does not give; use a builder")),
        };
        let (inherited, written): (Vec<_>, Vec<_>) = modifiers.iter().cloned().partition(|flag| flag == "same");
        let mut flags = pattern::flag_set(self.0, &written)?;
        if !inherited.is_empty() {
            flags.extend(quote!(| cx.root_flags() & Flags::FLOAT));
        }
        let (op, arguments) = (pattern::op_path(name), quote!(&[#(#arguments),*]));
        Ok(match (is_bare, ty) {
            (true, None) => quote!(cx.op(#op, #arguments)),
            (true, Some(ty)) => quote!(cx.typed(#op, #ty, #arguments)),
            (false, None) => quote!(cx.emit(#op, #attribute, #flags, None, #arguments)),
            (false, Some(ty)) => quote!(cx.emit(#op, #attribute, #flags, Some(#ty), #arguments)),
        })
    }
}
