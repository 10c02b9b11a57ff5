//! A module's decorations by their targets, with groups applied.

use crate::{Decoration, Id, Instruction, Op};

/// One decoration of one id or member.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Decorated<'a> {
    pub(crate) target: Id,
    pub(crate) member: Option<u32>,
    pub(crate) decoration: Decoration,
    /// Its first parameter, or 0.
    pub(crate) value: u32,
    pub(crate) instruction: Instruction<'a>,
}

impl Decorated<'_> {
    pub(crate) fn key(&self) -> (Id, Option<u32>, Decoration) {
        (self.target, self.member, self.decoration)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Decorations<'a> {
    /// Sorted by key, once it is finished.
    list: Vec<Decorated<'a>>,
    applications: Vec<Instruction<'a>>,
}

/// Groups multiply decorations by targets, so a small module could otherwise ask for any amount of memory.
const MOST_FROM_GROUPS: usize = 1 << 20;

impl<'a> Decorations<'a> {
    /// Takes in an annotation.
    pub(crate) fn add(&mut self, instruction: Instruction<'a>) {
        match instruction.op() {
            Op::DecorationGroup => {}
            Op::GroupDecorate | Op::GroupMemberDecorate => self.applications.push(instruction),
            op => {
                let member = op.is_member_decoration().then(|| instruction.arg(1));
                let first = 1 + usize::from(member.is_some());
                let (decoration, value) = (Decoration(instruction.arg(first)), instruction.arg(first + 1));
                self.list.push(Decorated { target: instruction.id(0), member, decoration, value, instruction });
            }
        }
    }

    /// Applies the groups, and makes look-ups possible. It fails with the application that is one too many.
    pub(crate) fn finish(&mut self) -> Result<(), Instruction<'a>> {
        self.list.sort_by_key(Decorated::key);
        let mut applied = Vec::new();
        for application in &self.applications {
            let group = self.of(application.id(0));
            for target in application.args_from(1).chunks(if application.op() == Op::GroupDecorate { 1 } else { 2 }) {
                let (target, member) = (Id(target[0]), target.get(1).copied());
                applied.extend(group.iter().map(|decorated| Decorated { target, member, ..*decorated }));
                if applied.len() > MOST_FROM_GROUPS {
                    return Err(*application);
                }
            }
        }
        if !applied.is_empty() {
            self.list.append(&mut applied);
            self.list.sort_by_key(Decorated::key);
        }
        Ok(())
    }

    pub(crate) fn all(&self) -> &[Decorated<'a>] {
        &self.list
    }

    /// Those of `target` itself, and then those of each of its members.
    pub(crate) fn of(&self, target: Id) -> &[Decorated<'a>] {
        let rest = &self.list[self.list.partition_point(|decorated| decorated.target < target)..];
        if rest.first().is_none_or(|first| first.target != target) {
            return &[];
        }
        &rest[..rest.partition_point(|decorated| decorated.target == target)]
    }

    pub(crate) fn find(&self, target: Id, member: Option<u32>, decoration: Decoration) -> Option<&Decorated<'a>> {
        self.list
            .binary_search_by_key(&(target, member, decoration), Decorated::key)
            .ok()
            .map(|index| &self.list[index])
    }

    pub(crate) fn value(&self, target: Id, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        self.find(target, member, decoration).map(|decorated| decorated.value)
    }

    pub(crate) fn has(&self, target: Id, decoration: Decoration) -> bool {
        self.find(target, None, decoration).is_some()
    }
}
