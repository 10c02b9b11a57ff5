//! Names and decorations, found by their targets.

use opsmith_ir::{Annotation, Flags, Linkage, Qualifiers};
use opsmith_spirv::{Decoration, FPFastMathMode, Id, Instruction, LinkageType, Op};
use smallvec::SmallVec;

use crate::{Reader, Result};

/// How many decorations a module may have once its groups are applied.
const MAX_NOTES: usize = 1 << 22;

/// A name or a decoration.
#[derive(Clone, Copy)]
pub(crate) struct Note<'a> {
    inst: Instruction<'a>,
    pub member: Option<u32>,
    /// The place of the name or the decoration among the instruction's operands.
    start: usize,
}

impl<'a> Note<'a> {
    /// Which decoration it is, unless it is a name.
    pub(crate) fn kind(self) -> Option<Decoration> {
        let is_name = matches!(self.inst.op(), Op::Name | Op::MemberName);
        (!is_name).then(|| Decoration(self.inst.arg(self.start)))
    }

    /// The decoration's first parameter.
    pub(crate) fn word(self) -> u32 {
        self.inst.arg(self.start + 1)
    }

    pub(crate) fn has_ids(self) -> bool {
        self.inst.op() == Op::DecorateId
    }

    pub(crate) fn name(self) -> String {
        self.inst.string(self.start).0.into_owned()
    }

    pub(crate) fn linkage(self) -> Linkage {
        let (name, rest) = self.inst.string(self.start + 1);
        if rest.first() == Some(&LinkageType::Import.0) {
            Linkage::Import(name.into_owned())
        } else {
            Linkage::Export(name.into_owned())
        }
    }

    /// Adds the decoration to `qualifiers`, if it is one of them.
    pub(crate) fn qualifies(self, qualifiers: &mut Qualifiers) -> bool {
        let qualifier = match self.kind() {
            Some(Decoration::NonWritable) => &mut qualifiers.read_only,
            Some(Decoration::NonReadable) => &mut qualifiers.write_only,
            Some(Decoration::Coherent) => &mut qualifiers.coherent,
            Some(Decoration::Volatile) => &mut qualifiers.volatile,
            Some(Decoration::Restrict) => &mut qualifiers.restrict,
            Some(Decoration::Aliased) => &mut qualifiers.aliased,
            _ => return false,
        };
        *qualifier = true;
        true
    }
}

/// A linked list of notes for each id, newest first. A link is a place in `notes` plus one.
pub(crate) struct Annotations<'a> {
    newest: Vec<u32>,
    notes: Vec<(Note<'a>, u32)>,
}

impl<'a> Annotations<'a> {
    pub(crate) fn new(bound: usize) -> Self {
        Self { newest: vec![0; bound], notes: Vec::new() }
    }

    fn add(&mut self, target: u32, note: Note<'a>) {
        if let Some(newest) = self.newest.get_mut(target as usize) {
            self.notes.push((note, *newest));
            *newest = self.notes.len() as u32;
        }
    }

    #[inline]
    fn iter(&self, id: Id) -> impl Iterator<Item = Note<'a>> {
        let at = |link: u32| self.notes.get((link as usize).wrapping_sub(1));
        let newest = self.newest.get(id.0 as usize).and_then(|&link| at(link));
        std::iter::successors(newest, move |(_, older)| at(*older)).map(|(note, _)| *note)
    }

    /// The notes of `id`, in the order of the module.
    pub(crate) fn of(&self, id: Id) -> SmallVec<[Note<'a>; 4]> {
        let mut notes: SmallVec<_> = self.iter(id).collect();
        notes.reverse();
        notes
    }

    pub(crate) fn find(&self, id: Id, kind: Decoration) -> Option<Note<'a>> {
        self.iter(id).find(|note| note.kind() == Some(kind) && note.member.is_none())
    }

    pub(crate) fn name(&self, id: Id) -> Option<String> {
        self.iter(id).find(|note| note.inst.op() == Op::Name).map(Note::name).filter(|name| !name.is_empty())
    }

    /// The flags that the decorations of the result `id` stand for.
    #[inline]
    pub(crate) fn flags(&self, id: Id) -> Flags {
        self.iter(id).fold(Flags::NONE, |flags, note| match note.kind() {
            Some(Decoration::RelaxedPrecision) => flags | Flags::RELAXED,
            Some(Decoration::NonUniform) => flags | Flags::NON_UNIFORM,
            Some(Decoration::NoSignedWrap) => flags | Flags::NO_SIGNED_WRAP,
            Some(Decoration::NoUnsignedWrap) => flags | Flags::NO_UNSIGNED_WRAP,
            _ => flags,
        })
    }
}

/// What a fast-math mask permits. Precision is the environment's matter, so `approximate` is not among it.
pub(crate) fn fast_math(mask: FPFastMathMode) -> Flags {
    if mask.contains(FPFastMathMode::Fast) {
        return Flags::FLOAT;
    }
    // Releases before SPV_KHR_float_controls2 know the last two by other names.
    let named = |name| FPFastMathMode::from_name(name).is_some_and(|bit| mask.contains(bit));
    let permissions = [
        (mask.contains(FPFastMathMode::NotNaN), Flags::NO_NAN),
        (mask.contains(FPFastMathMode::NotInf), Flags::NO_INF),
        (mask.contains(FPFastMathMode::NSZ), Flags::NO_SIGNED_ZERO),
        (named("AllowContract"), Flags::FUSE),
        (named("AllowReassoc"), Flags::REASSOCIATE),
    ];
    permissions.into_iter().filter(|(is_set, _)| *is_set).fold(Flags::NONE, |flags, (_, flag)| flags | flag)
}

impl<'a> Reader<'a> {
    /// Files a name, a decoration, or the use of a group of them.
    pub(crate) fn annotate(&mut self, inst: Instruction<'a>) -> Result<()> {
        let annotations = &mut self.annotations;
        match inst.op() {
            Op::DecorationGroup => {}
            op @ (Op::GroupDecorate | Op::GroupMemberDecorate) => {
                let mut group = annotations.of(inst.id(0));
                group.retain(|note| note.kind().is_some());
                if annotations.notes.len() + group.len() * inst.args().len() > MAX_NOTES {
                    return Err(self.error(format_args!("the module has over {MAX_NOTES} decorations")));
                }
                for target in inst.args()[1..].chunks(if op == Op::GroupDecorate { 1 } else { 2 }) {
                    group
                        .iter()
                        .for_each(|&note| annotations.add(target[0], Note { member: target.get(1).copied(), ..note }));
                }
            }
            Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString => {
                annotations.add(inst.arg(0), Note { inst, member: None, start: 1 });
            }
            _ => annotations.add(inst.arg(0), Note { inst, member: Some(inst.arg(1)), start: 2 }),
        }
        Ok(())
    }

    /// A decoration that the IR carries as it is.
    pub(crate) fn carried(&mut self, note: Note<'a>) -> Result<Annotation> {
        let kind = note.inst.arg(note.start);
        self.annotation(Decoration(kind).name(), kind, note.inst, note.start + 1)
    }

    /// A decoration or an execution mode whose parameters start at the operand `start` of `inst`.
    pub(crate) fn annotation(
        &mut self,
        name: Option<&str>,
        kind: u32,
        inst: Instruction<'a>,
        start: usize,
    ) -> Result<Annotation> {
        let operands = self.opaque_operands(inst, start, None)?;
        Ok(Annotation { name: name.unwrap_or_default().to_owned(), kind, operands })
    }
}
