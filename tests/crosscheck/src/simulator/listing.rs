//! A kernel's instructions, to be walked, or changed and put back in their code object.

use anyhow::{Context as _, Result};
use opsmith_isa::object::{CodeObject, LoadedKernel};
use opsmith_isa::{Inst, Opcode, Property, Role, Target, Unit, decode, encode};

pub(super) struct Listing {
    code: Vec<u8>,
    entry: u64,
    pub target: Target,
    pub insts: Vec<Inst>,
    /// Each instruction's offset from the entry, and then the end's.
    offsets: Vec<usize>,
}

impl Listing {
    pub(super) fn named(object: &[u8], name: Option<&str>) -> Result<Option<Self>> {
        let loaded = CodeObject::read(object)?;
        Self::of(&loaded, name.map_or(loaded.kernels().first(), |name| loaded.kernel(name)).context("no such kernel")?)
    }

    /// Gives nothing for a kernel that computes addresses from its own, since its code cannot move.
    pub(super) fn of(loaded: &CodeObject, kernel: &LoadedKernel) -> Result<Option<Self>> {
        let code = &loaded.image()[kernel.entry as usize..][..kernel.code_bytes as usize];
        let (mut insts, mut offsets, mut at) = (Vec::new(), vec![0], 0);
        while at < code.len() {
            let decoded = decode(&code[at..], kernel.target)?;
            at += decoded.size;
            insts.push(decoded.inst);
            offsets.push(at);
        }
        if insts.iter().any(|inst| inst.opcode == Opcode::SGetpcB64) {
            return Ok(None);
        }
        Ok(Some(Self { code: code.into(), entry: kernel.entry, target: kernel.target, insts, offsets }))
    }

    pub(super) fn index_of(&self, address: u64) -> Option<usize> {
        self.offsets.binary_search(&(address.checked_sub(self.entry)? as usize)).ok()
    }

    fn branch_target(&self, index: usize) -> Option<usize> {
        let offset = self.insts[index].branch_offset().filter(|_| self.insts[index].opcode.unit() == Unit::Branch)?;
        self.offsets.binary_search(&self.offsets[index + 1].checked_add_signed(offset as isize)?).ok()
    }

    /// The instructions that may follow one.
    pub(super) fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let opcode = self.insts[index].opcode;
        let falls = !opcode.is(Property::EndsFlow) && !opcode.is(Property::EndsProgram);
        falls.then_some(index + 1).into_iter().chain(self.branch_target(index)).filter(|&next| next < self.insts.len())
    }

    /// The code object with another instruction of the same size in one's place, or with none.
    pub(super) fn replacing(&self, object: &[u8], index: usize, replacement: Option<Inst>) -> Result<Vec<u8>> {
        let lost = if replacement.is_some() { 0 } else { self.offsets[index + 1] - self.offsets[index] };
        let moved = |at: usize| (self.offsets[at] - if at > index { lost } else { 0 }) as i64;
        let mut code = Vec::new();
        for (at, inst) in self.insts.iter().enumerate() {
            match (at == index, replacement, self.branch_target(at)) {
                (true, None, _) => {}
                (true, Some(other), _) => encode(&other, self.target)?.append_to(&mut code),
                (_, _, Some(to)) => {
                    encode(&inst.with(Role::Simm16, (moved(to) - moved(at + 1)) / 4), self.target)?.append_to(&mut code)
                }
                _ => code.extend(&self.code[self.offsets[at]..self.offsets[at + 1]]),
            }
        }
        let start =
            object.windows(self.code.len()).position(|bytes| bytes == self.code).context("the code is not there")?;
        let mut object = object.to_vec();
        object[start..][..code.len()].copy_from_slice(&code);
        Ok(object)
    }
}
