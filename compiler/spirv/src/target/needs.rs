//! What each instruction of a module needs. The validator checks it, and the builder declares it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::implied::Implied;
use crate::error::one_of;
use crate::{
    BuiltIn, Capability, Category, Error, Extension, Instruction, Kind, MemoryModel, Module, Op, Operand, Position,
    Requirements, Target, Version,
};

/// One thing that an instruction needs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Need {
    /// What has the requirements: an opcode, an enumerant, or a phrase such as "a 64-bit integer".
    pub(crate) subject: &'static str,
    pub(crate) requirements: Requirements,
    /// The place of the operand in the instruction's words, or 0.
    pub(crate) word: usize,
}

impl Requirements {
    pub(crate) const NONE: Self = crate::grammar::rows::needs(&[], &[], Some(Version::V1_0), None, false);

    /// Whether the version or an extension brings it. Capabilities are a separate question.
    pub(crate) fn is_available(&self, version: Version, has: impl Fn(Extension) -> bool) -> bool {
        self.last_version.is_none_or(|last| version <= last)
            && (self.version.is_some_and(|first| first <= version)
                || self.extensions.iter().any(|extension| has(*extension))
                || self.extensions.is_empty() && (self.version.is_none() || self.comes_with_capability()))
    }

    /// Whether each of its capabilities is as new as it is, so that whatever brings one brings it.
    pub(crate) fn comes_with_capability(&self) -> bool {
        let is_as_new = |capability: &Capability| {
            let first = capability.info().and_then(|info| info.requirements.version);
            first.is_none_or(|first| first > Version::V1_0 && Some(first) >= self.version)
        };
        !self.capabilities.is_empty() && self.capabilities.iter().all(is_as_new)
    }

    /// What would make it available in `version`, as the end of a sentence.
    pub(crate) fn availability(&self, version: Version) -> String {
        if let Some(last) = self.last_version.filter(|last| version > *last) {
            return format!("was removed after SPIR-V {last}");
        }
        let first = self.version.map(|first| format!("SPIR-V {first}"));
        format!("needs {}", one_of(first.into_iter().chain(self.extensions.iter().map(ToString::to_string))))
    }

    #[inline]
    fn is_none(&self) -> bool {
        self.capabilities.is_empty() && self.version == Some(Version::V1_0) && self.last_version.is_none()
    }
}

/// What `OpCapability` needs of a capability with these requirements: it declares their capabilities by itself.
pub(crate) fn of_declaring(requirements: &Requirements) -> Requirements {
    Requirements { capabilities: &[], ..*requirements }
}

/// `capability` and all that it implies.
pub(crate) fn with_implied(capability: Capability) -> Vec<Capability> {
    let (mut all, mut next) = (vec![capability], 0);
    while let Some(capability) = all.get(next) {
        let new: Vec<_> = capability.implies().iter().filter(|implied| !all.contains(implied)).collect();
        all.extend(new);
        next += 1;
    }
    all
}

/// Finds the needs of a module's instructions, which it must be given in order.
pub(crate) struct Finder<'m, 'a> {
    module: &'m Module<'a>,
    pub(crate) implied: Implied<'m, 'a>,
    advise: bool,
}

impl<'m, 'a> Finder<'m, 'a> {
    /// With `advise`, it also finds what a driver may need though a module that lacks it is not refused.
    pub(crate) fn new(module: &'m Module<'a>, advise: bool) -> Self {
        Self { module, implied: Implied::new(module, advise), advise }
    }

    /// Appends the needs of `instruction` to `needs`.
    #[inline]
    fn find(&mut self, instruction: Instruction<'a>, needs: &mut Vec<Need>) {
        let Some(info) = instruction.op().info() else { return };
        add(needs, info.name, info.requirements, 0);
        if !info.shape.has_no_names(instruction.words().len()) {
            self.module.operands(instruction).for_each(|operand| _ = self.find_in(instruction, operand, needs));
        }
        self.implied.find(instruction, needs);
    }

    /// Appends the needs of one operand. Says whether the grammar has every enumerant in it.
    #[inline]
    pub(crate) fn find_in(&self, instruction: Instruction, operand: Operand, needs: &mut Vec<Need>) -> bool {
        let (kind, word) = (operand.kind, operand.word());
        let inner = match kind.category() {
            Category::ExtInstNumber => {
                // glslang imports a vendor's set without declaring its extension, and drivers take that.
                let info = self.module.ext_set(instruction.id(0)).and_then(|set| set.instruction(word));
                info.filter(|info| self.advise || info.requirements.extensions.is_empty())
            }
            Category::SpecOpcode => Op(word as u16).info(),
            Category::Value | Category::Mask => return find_in_enumerants(operand, needs),
            _ => None,
        };
        inner.into_iter().for_each(|inner| add(needs, inner.name, inner.requirements, operand.index));
        true
    }
}

fn find_in_enumerants(operand: Operand, needs: &mut Vec<Need>) -> bool {
    let (kind, word, mut is_known) = (operand.kind, operand.word(), true);
    let declares =
        kind == Kind::Capability || kind == Kind::BuiltIn && BuiltIn(word).is_declarable_without_capability();
    for enumerant in kind.enumerants_in(word) {
        match enumerant {
            Some(it) if declares => add(needs, it.name, &of_declaring(it.requirements), operand.index),
            Some(it) => add(needs, it.name, it.requirements, operand.index),
            None => is_known = false,
        }
    }
    is_known
}

/// Appends a need, unless every module meets it.
#[inline]
pub(crate) fn add(needs: &mut Vec<Need>, subject: &'static str, requirements: &Requirements, word: usize) {
    if !requirements.is_none() {
        needs.push(Need { subject, requirements: *requirements, word });
    }
}

/// The capabilities and extensions that `module` must add to be complete for `target`.
pub(crate) fn missing(module: &Module, target: &Target) -> Result<(Vec<Capability>, Vec<Extension>), Error> {
    let mut choice =
        Choice { target, version: module.header().version, declared: Default::default(), added: Default::default() };
    let (mut finder, mut found) = (Finder::new(module, true), Vec::new());
    let (mut needs, mut seen) = (Vec::new(), FxHashSet::default());
    let mut other_environment = Capability::Kernel;
    for instruction in module.instructions() {
        match instruction.op() {
            Op::Capability => choice.declared.0.extend(with_implied(Capability(instruction.arg(0)))),
            Op::Extension => choice.declared.1.extend(Extension::from_name(&instruction.string(0).0)),
            Op::MemoryModel if MemoryModel(instruction.arg(1)) == MemoryModel::OpenCL => {
                other_environment = Capability::Shader;
            }
            _ => {}
        }
        finder.find(instruction, &mut found);
        needs
            .extend(found.drain(..).filter(|need| seen.insert(need.requirements)).map(|need| (instruction.op(), need)));
    }
    if !module.instructions().any(|it| it.op().is_entry_point()) && target.supports_capability(Capability::Linkage) {
        let requirements = Requirements { capabilities: &[Capability::Linkage], ..Requirements::NONE };
        needs.push((Op::MemoryModel, Need { subject: "the lack of an entry point", requirements, word: 0 }));
    }
    // What leaves no choice goes first, and then often settles the rest.
    needs.sort_by_key(|(_, need)| (need.requirements.capabilities.len(), need.requirements.extensions.len()));
    for (op, need) in needs {
        let subject =
            if Some(need.subject) == op.name() { op.to_string() } else { format!("{} in {op}", need.subject) };
        choice
            .meet(&need.requirements, other_environment)
            .map_err(|lack| Error::new(Position::None, format!("{subject} {lack}")))?;
    }
    Ok(choice.added)
}

struct Choice<'t> {
    target: &'t Target,
    version: Version,
    declared: (BTreeSet<Capability>, BTreeSet<Extension>),
    added: (Vec<Capability>, Vec<Extension>),
}

impl Choice<'_> {
    fn meet(&mut self, requirements: &Requirements, shunned: Capability) -> Result<(), String> {
        let (target, capabilities) = (self.target, requirements.capabilities);
        if !capabilities.is_empty() && !capabilities.iter().any(|capability| self.declared.0.contains(capability)) {
            let fits = |capability: &&Capability| {
                !target.forbids(**capability) && !with_implied(**capability).contains(&shunned)
            };
            let mut candidates = capabilities.iter().filter(fits).copied();
            let lack = || format!("needs the capability {}, which {target} does not have", one_of(capabilities));
            let supported = candidates.clone().find(|capability| target.supports_capability(*capability));
            let capability = supported.or_else(|| candidates.next()).ok_or_else(lack)?;
            if let Some(info) = capability.info() {
                let met = self.make_available(&of_declaring(info.requirements));
                met.map_err(|lack| format!("needs the capability {capability}, which {lack}"))?;
            }
            self.declared.0.extend(with_implied(capability));
            self.added.0.push(capability);
        }
        self.make_available(requirements)
    }

    fn make_available(&mut self, requirements: &Requirements) -> Result<(), String> {
        let (target, version) = (self.target, self.version);
        if requirements.is_available(version, |e| self.declared.1.contains(&e) && target.allows(e)) {
            return Ok(());
        }
        let allowed = requirements.extensions.iter().find(|extension| target.allows(**extension));
        match allowed.filter(|_| requirements.is_available(version, |_| true)) {
            Some(extension) => {
                self.declared.1.insert(*extension);
                self.added.1.push(*extension);
                Ok(())
            }
            None => {
                let extensions = match requirements.extensions {
                    [] => String::new(),
                    [first, ..] if target.suits(*first) => format!(" and needs `--spirv-ext=+{first}` for that"),
                    _ => " and its environment has no such extension".to_owned(),
                };
                Err(format!("{}; {target} is SPIR-V {version}{extensions}", requirements.availability(version)))
            }
        }
    }
}
