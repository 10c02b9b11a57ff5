//! Right sides that are TeraScale ALU operations. The context has `fn alu(&mut self, Opcode, &[Term]) -> Term`.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Dialect, Emission, Instruction, Targets};
use crate::amd::terascale::Model;
use crate::ir::{Scalar, ScalarSet, Slot};

pub(super) struct TeraScale<'a>(pub(super) &'a Model);

/// All but the 64-bit types are one register.
fn erase(set: ScalarSet) -> ScalarSet {
    let pair = ScalarSet::of(Scalar::I64).or(ScalarSet::of(Scalar::F64));
    let numbers = ScalarSet(ScalarSet::INT.or(ScalarSet::FLOAT).0 & !pair.0);
    let word = numbers.or(ScalarSet::of(Scalar::Bool)).or(ScalarSet::of(Scalar::Ptr));
    [word, pair].into_iter().filter(|class| !class.and(set).is_empty()).fold(set, ScalarSet::or)
}

impl Dialect for TeraScale<'_> {
    fn imports(&self) -> TokenStream {
        quote! {
            use opsmith_isa::terascale::{Feature, Opcode};
            use crate::rules::TargetMatcher;
        }
    }

    fn names(&self) -> Vec<&str> {
        self.0.opcodes().iter().map(|opcode| opcode.name.as_str()).collect()
    }

    fn opcode(&self, name: &str) -> Option<TokenStream> {
        let variant = format_ident!("{}", self.0.opcode(name)?.variant);
        Some(quote!(Opcode::#variant))
    }

    fn instruction(&self, name: &str, _: usize, _: Targets) -> Option<Result<Instruction, String>> {
        let opcode = self.0.opcode(name)?;
        let has = |property: &str| opcode.properties.iter().any(|own| own == property);
        if opcode.unit != "alu" || ["Reduction", "Lds", "Interpolates", "Double"].into_iter().any(has) {
            return Some(Err(format!("`{name}` is no plain ALU operation; hand it to a builder")));
        }
        let slot = |property| Slot::Fixed(if has(property) { Scalar::F32 } else { Scalar::I32 });
        let operands = vec![slot("FloatSources"); opcode.sources.into()];
        Some(Ok(Instruction { operands, results: vec![slot("FloatResult")], needs_type: false }))
    }

    fn emit(&self, Emission { name, modifiers, index, arguments, .. }: Emission) -> Result<TokenStream, String> {
        if !modifiers.is_empty() || index.is_some() {
            return Err(format!("`{name}` takes no flags and no index"));
        }
        let opcode = self.opcode(name);
        Ok(quote!(cx.alu(#opcode, &[#(#arguments),*])))
    }

    fn matcher(&self) -> Option<TokenStream> {
        Some(quote!(TargetMatcher))
    }

    fn erasure(&self) -> fn(ScalarSet) -> ScalarSet {
        erase
    }

    fn targets(&self) -> Targets {
        Targets(self.0.all_processors().bits())
    }

    fn availability(&self, name: &str) -> Targets {
        self.0.opcode(name).map_or(Targets::NONE, |opcode| Targets(opcode.processors.bits()))
    }

    // The feature comes first: `fma` is an opcode of a whole generation, which only some of its processors can run.
    fn has(&self, name: &str) -> Result<(Targets, TokenStream), String> {
        match (self.0.select(name), self.opcode(name)) {
            (Ok(processors), _) => {
                let feature = format_ident!("{}", name.to_upper_camel_case());
                Ok((Targets(processors.bits()), quote!(cx.processor().has(Feature::#feature))))
            }
            (_, Some(opcode)) => Ok((self.availability(name), quote!(#opcode.is_on(cx.processor())))),
            (Err(cause), None) => Err(cause),
        }
    }

    fn describe(&self, targets: Targets) -> String {
        let processors = self.0.processors().iter().enumerate().filter(|(index, _)| targets.0 >> index & 1 != 0);
        super::list_processors(processors.map(|(_, processor)| processor.name.as_str()).collect())
    }
}
