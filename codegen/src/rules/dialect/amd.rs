//! Right sides that are AMD instructions. The context has
//! `fn machine<const N: usize>(&mut self, Opcode, &[(Role, i64)], &[Term]) -> [Term; N]`.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Dialect, Emission, Instruction, Targets};
use crate::amd::{self, Operand};
use crate::ir::{Scalar, ScalarSet, Slot};

const SOURCES: [&str; 3] = ["Src0", "Src1", "Src2"];
const RESULTS: [&str; 2] = ["Vdst", "Sdst"];
const FLAG: &str = "scc";

pub(super) struct Amd<'a> {
    model: &'a amd::Model,
    /// The processors that `compile` takes.
    reviewed: Targets,
}

impl<'a> Amd<'a> {
    pub(super) fn new(model: &'a amd::Model) -> Self {
        let bits =
            model.processors().iter().enumerate().map(|(index, processor)| u128::from(processor.reviewed) << index);
        Self { model, reviewed: Targets(bits.sum()) }
    }

    fn among(&self, processors: amd::ProcessorSet) -> Targets {
        Targets(processors.bits()).and(self.reviewed)
    }

    /// A word in `[…]`: a field's name, and after an underscore its value if that is not 1.
    fn field(&self, word: &str) -> Result<TokenStream, String> {
        let valued = word.rsplit_once('_').and_then(|(name, value)| Some((name, value.parse::<i64>().ok()?)));
        let (name, value) = valued.unwrap_or((word, 1));
        let role = self.model.roles().find(|role| *role == name.to_upper_camel_case());
        let role = format_ident!("{}", role.ok_or_else(|| format!("no instruction has a field `{name}`"))?);
        Ok(quote!((Role::#role, #value)))
    }
}

fn slot(operand: &Operand) -> Slot {
    Slot::Fixed(match (operand.class.dwords(), operand.class.ty) {
        (0, _) => Scalar::Bool,
        (1, "f16") => Scalar::F16,
        (1, "f32") => Scalar::F32,
        (1, _) => Scalar::I32,
        (2, "f64") => Scalar::F64,
        (2, _) => Scalar::I64,
        _ => return Slot::Described,
    })
}

/// Registers have widths, and nothing more.
fn erase(set: ScalarSet) -> ScalarSet {
    let pair = ScalarSet::of(Scalar::I64).or(ScalarSet::of(Scalar::F64));
    let word = ScalarSet(ScalarSet::INT.or(ScalarSet::FLOAT).0 & !pair.0);
    [word, pair].into_iter().filter(|class| !class.and(set).is_empty()).fold(set, ScalarSet::or)
}

impl Dialect for Amd<'_> {
    fn imports(&self) -> TokenStream {
        quote! {
            use opsmith_isa::{Feature, Opcode, Role};
            use crate::rules::TargetMatcher;
        }
    }

    fn names(&self) -> Vec<&str> {
        self.model.opcodes().iter().map(|opcode| opcode.name.as_str()).collect()
    }

    fn opcode(&self, name: &str) -> Option<TokenStream> {
        let variant = format_ident!("{}", self.model.opcode(name)?.variant);
        Some(quote!(Opcode::#variant))
    }

    fn instruction(&self, name: &str, _: usize, targets: Targets) -> Option<Result<Instruction, String>> {
        let opcode = self.model.opcode(name)?;
        // If no admitted processor has it, any other tells its type, and a later check names the lack.
        let processor =
            opcode.processors.iter().find(|index| targets.0 >> index & 1 != 0).or(opcode.processors.iter().next());
        let all = processor.and_then(|processor| self.model.operands(opcode, processor)).unwrap_or_default();
        let slots = |roles: &[&str], is_result: bool, has_flag: bool| -> Vec<Slot> {
            let operands = roles
                .iter()
                .filter_map(|role| all.iter().find(|operand| operand.role == *role && operand.def == is_result));
            operands.map(|operand| slot(operand)).chain(has_flag.then_some(Slot::Fixed(Scalar::Bool))).collect()
        };
        let mut results = slots(&RESULTS, true, opcode.implicit_defs.contains(FLAG));
        results.extend(results.is_empty().then_some(Slot::Described));
        let has_address = all.iter().any(|operand| {
            !operand.is_field() && !SOURCES.contains(&&*operand.role) && !operand.def && operand.tied_to.is_none()
        });
        if has_address || opcode.properties.contains("Accumulates") {
            return Some(Err(format!("`{name}` has operands that are not plain sources; hand it to a builder")));
        }
        Some(Ok(Instruction {
            operands: slots(&SOURCES, false, opcode.implicit_uses.contains(FLAG)),
            results,
            needs_type: false,
        }))
    }

    fn emit(
        &self,
        Emission { name, modifiers, index, arguments, results, .. }: Emission,
    ) -> Result<TokenStream, String> {
        let mut fields: Vec<_> = modifiers.iter().map(|word| self.field(word)).collect::<Result<_, _>>()?;
        fields.extend(index.map(|index| quote!((Role::Simm16, #index as i64))));
        let (opcode, count) = (self.opcode(name), proc_macro2::Literal::usize_unsuffixed(results));
        let call = quote!(cx.machine::<#count>(#opcode, &[#(#fields),*], &[#(#arguments),*]));
        Ok(if results == 1 { quote!(#call[0]) } else { call })
    }

    fn matcher(&self) -> Option<TokenStream> {
        Some(quote!(TargetMatcher))
    }

    fn erasure(&self) -> fn(ScalarSet) -> ScalarSet {
        erase
    }

    fn targets(&self) -> Targets {
        self.reviewed
    }

    fn availability(&self, name: &str) -> Targets {
        self.model.opcode(name).map_or(Targets::NONE, |opcode| self.among(opcode.processors))
    }

    fn has(&self, name: &str) -> Result<(Targets, TokenStream), String> {
        if let Some(opcode) = self.opcode(name) {
            return Ok((self.availability(name), quote!(cx.supports(#opcode))));
        }
        let known = || self.names().into_iter().chain(self.model.features().map(|feature| feature.name.as_str()));
        let feature = self
            .model
            .feature(name)
            .ok_or_else(|| crate::rules::pattern::unknown("opcode or feature", name, known()))?;
        let variant = format_ident!("{}", feature.variant);
        Ok((self.among(feature.processors), quote!(cx.target().has(Feature::#variant))))
    }

    fn describe(&self, targets: Targets) -> String {
        let processors = self.model.processors().iter().enumerate().filter(|(index, _)| targets.0 >> index & 1 != 0);
        super::list_processors(processors.map(|(_, processor)| processor.name.as_str()).collect())
    }

    fn is_dormant(&self, release: &str) -> bool {
        self.model.is_dormant(release)
    }
}
