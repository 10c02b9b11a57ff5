//! Follows a function's branches from its entry, and checks each instruction that is reached.

use super::Problem;
use crate::codec::decode_exactly;
use crate::object::{CodeObject, Descriptor, Field, SectionKind, reserved_sgprs};
use crate::{Decoded, Implicit, Property, RegFile, Special, Target, decode, encode};

/// A function with more problems than this is most likely not code.
const MOST_PER_FUNCTION: usize = 100;
/// Functions may share code, but no object is walked more than so many times over.
const MOST_PASSES: usize = 64;

/// The highest register of one file that is used, plus one, and the address of an instruction that uses it.
#[derive(Clone, Copy, Default)]
struct Use {
    count: u32,
    address: u64,
}

#[derive(Default)]
struct Uses {
    vgprs: Use,
    agprs: Use,
    sgprs: Use,
    vcc: bool,
    flat_scratch: bool,
}

impl Uses {
    fn add(&mut self, decoded: &Decoded, address: u64) {
        self.vcc |= decoded.encoding.implicit_uses().contains(Implicit::VCC);
        let mut ends = [0; 4];
        decoded.inst.reach(&mut ends, |special| match special {
            Special::Vcc | Special::VccLo | Special::VccHi => self.vcc = true,
            Special::FlatScratch | Special::FlatScratchLo | Special::FlatScratchHi => self.flat_scratch = true,
            _ => {}
        });
        for (highest, file) in
            [(&mut self.vgprs, RegFile::Vgpr), (&mut self.agprs, RegFile::Agpr), (&mut self.sgprs, RegFile::Sgpr)]
        {
            if ends[file as usize] > highest.count {
                *highest = Use { count: ends[file as usize], address };
            }
        }
    }

    /// The registers that `descriptor` does not allocate.
    fn excess(&self, descriptor: &Descriptor) -> impl Iterator<Item = (u64, String)> {
        let (target, all) = (descriptor.target(), descriptor.vgprs());
        let vgprs = descriptor.accum_offset().unwrap_or(all) + 8 * descriptor.get(Field::SharedVgprCount);
        let agprs = all.saturating_sub(descriptor.accum_offset().unwrap_or(0));
        let is_counted = Field::GranulatedSgprCount.exists_on(target.processor);
        let reserved = if is_counted { reserved_sgprs(target, self.vcc, self.flat_scratch) } else { 0 };
        let files =
            [('v', self.vgprs, vgprs, 0), ('a', self.agprs, agprs, 0), ('s', self.sgprs, descriptor.sgprs(), reserved)];
        files.into_iter().filter(|(_, used, allocated, reserved)| used.count + reserved > *allocated).map(
            |(letter, used, allocated, reserved)| {
                let aside = if reserved > 0 { format!(", of which {reserved} are reserved") } else { String::new() };
                (
                    used.address,
                    format!(
                        "{letter}{} is beyond the {allocated} that the descriptor allocates{aside}",
                        used.count - 1
                    ),
                )
            },
        )
    }
}

/// What the current walk knows of a word.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    Start,
    Inside,
}

pub(super) struct Walker<'a> {
    object: &'a CodeObject,
    /// For each word from the first of code on: the last walk that reached it, and as what.
    seen: Vec<(u32, Word)>,
    first: u64,
    walks: u32,
    /// How many more instructions may be checked.
    budget: usize,
}

impl<'a> Walker<'a> {
    pub(super) fn new(object: &'a CodeObject) -> Self {
        let code = || object.sections().iter().filter(|section| section.kind == SectionKind::Code && section.size > 0);
        let first = code().map(|section| section.address).min().unwrap_or(0);
        let words =
            code().map(|section| section.address + section.size - first).max().unwrap_or(0).div_ceil(4) as usize;
        Self { object, seen: vec![(0, Word::Start); words], first, walks: 0, budget: words * MOST_PASSES }
    }

    fn seen(&mut self, address: u64) -> &mut (u32, Word) {
        &mut self.seen[(address - self.first) as usize / 4]
    }

    /// The code from `address` to the end of its section.
    fn code_at(&self, address: u64) -> Option<&'a [u8]> {
        let holds = |section: &&crate::object::Section| {
            section.kind == SectionKind::Code && (section.address..section.address + section.size).contains(&address)
        };
        let section = self.object.sections().iter().find(holds).filter(|_| address.is_multiple_of(4))?;
        self.object.image().get(address as usize..(section.address + section.size) as usize)
    }

    pub(super) fn walk(
        &mut self,
        name: &str,
        entry: u64,
        size: u64,
        descriptor: Option<&Descriptor>,
        problems: &mut Vec<Problem>,
    ) {
        self.walks += 1;
        let target = descriptor.map_or(self.object.target(), Descriptor::target);
        let (mut uses, mut found, mut decoded) = (Uses::default(), Vec::new(), Decoded::blank());
        // Each place to go on from, with the branch that leads there.
        let mut work = vec![(entry, entry)];
        while let Some((mut address, from)) = work.pop().filter(|_| found.len() < MOST_PER_FUNCTION) {
            let Some(mut code) = self.code_at(address) else {
                found.push((from, "this leads to no instruction".to_owned()));
                continue;
            };
            while found.len() < MOST_PER_FUNCTION {
                let seen = *self.seen(address);
                match seen {
                    (walk, _) if walk != self.walks => {}
                    (_, Word::Start) => break,
                    (_, Word::Inside) => {
                        found.push((from, "this leads into the middle of an instruction".to_owned()));
                        break;
                    }
                }
                if self.step(&mut decoded, address, code, target, &mut found).is_none() {
                    break;
                }
                uses.add(&decoded, address);
                let (opcode, next) = (decoded.inst.opcode, address + decoded.size as u64);
                work.extend(
                    decoded.inst.branch_offset().map(|distance| (next.wrapping_add_signed(distance.into()), address)),
                );
                // Where a computed jump lands is not known, so what follows it in the function counts as reached.
                let may_land_next = opcode.is(Property::IndirectBranch) && next.wrapping_sub(entry) < size;
                if opcode.is(Property::EndsFlow) && !may_land_next {
                    break;
                }
                code = &code[decoded.size..];
                if code.is_empty() {
                    found.push((address, "the code ends here, without ending the program".to_owned()));
                    break;
                }
                address = next;
            }
        }
        found.extend(descriptor.into_iter().flat_map(|descriptor| uses.excess(descriptor)));
        found.sort();
        found.dedup();
        problems.extend(found.into_iter().map(|(address, message)| {
            let decoded = self.code_at(address).and_then(|code| decode(code, target).ok());
            let message = decoded.map_or(String::new(), |it| format!("`{}`: ", it.inst.display(target))) + &message;
            Problem { function: Some(name.to_owned()), offset: Some(address.wrapping_sub(entry) as i64), message }
        }));
    }

    /// Decodes and checks the instruction at `address`, and marks its words.
    fn step(
        &mut self,
        decoded: &mut Decoded,
        address: u64,
        code: &[u8],
        target: Target,
        found: &mut Vec<(u64, String)>,
    ) -> Option<()> {
        let Some(budget) = self.budget.checked_sub(1) else {
            found.push((address, format!("over {MOST_PASSES} functions run through the same code")));
            return None;
        };
        self.budget = budget;
        *self.seen(address) = (self.walks, Word::Start);
        let is_exact =
            decode_exactly(decoded, code, target).map_err(|error| found.push((address, error.to_string()))).ok()?;
        for inside in (4..decoded.size as u64).step_by(4) {
            let walk = self.walks;
            if std::mem::replace(self.seen(address + inside), (walk, Word::Inside)) == (walk, Word::Start) {
                found.push((address, "a branch leads into the middle of this instruction".to_owned()));
            }
        }
        if !is_exact {
            let refusal = encode(&decoded.inst, target).err().map(|error| error.to_string());
            found.push((address, refusal.unwrap_or("it has bits set that its encoding does not use".into())));
        }
        Some(())
    }
}
