//! Dependencies that the hardware does not check, and what to insert to cover them.
//!
//! A [`Hazard`] is a chain of patterns that instructions match one after another, on the same registers. A [`Tracker`]
//! holds the chains that have begun. A compiler runs it over its control-flow graph, and the simulator along each wave.
//!
//! ```
//! use opsmith_isa::{Target, hazard::Tracker, parse};
//!
//! let target: Target = "gfx900".parse()?;
//! let mut tracker = Tracker::new(target);
//! tracker.advance(&parse("v_readfirstlane_b32 s0, v0", target)?);
//! let gap = tracker.required(&parse("global_load_dword v1, v0, s[0:1]", target)?).expect("s0 is not ready");
//! assert_eq!(gap.fix.display(target).to_string(), "s_nop 4");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod fix;
mod registers;
mod view;

use smallvec::SmallVec;

pub(crate) use self::{fix::Fix, registers::Registers, view::View};
use crate::generated::hazards::HAZARDS;
use crate::{Inst, Opcode, Processor, Setting, Target, WaveSize};

/// One entry of `grammars/amd/overlays/hazards.json`.
#[derive(Debug)]
pub struct Hazard {
    pub(crate) name: &'static str,
    pub(crate) reason: &'static str,
    pub(crate) source: &'static str,
    /// A bit for each processor, by its index.
    pub(crate) processors: u128,
    pub(crate) needs: Needs,
    pub(crate) fix: Fix,
    /// Whether a pattern asks for the opcode that began the chain.
    pub(crate) by_opcode: bool,
    /// The instructions that set the hazard up.
    pub(crate) steps: &'static [Step],
    /// The instruction that suffers from it.
    pub(crate) victim: Pattern,
    /// Whether any instruction with the same opcode can be the victim.
    pub(crate) may_suffer: fn(&View) -> bool,
}

/// The registers of an instruction that take part, or none if it does not match.
pub(crate) type Pattern = fn(&View) -> Registers;

/// What a target needs, besides its processor, to have a hazard.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Needs {
    Nothing,
    Wave64,
    Xnack,
}

/// One link of a chain, and how long the chain lives after it.
#[derive(Debug)]
pub(crate) struct Step {
    pub matches: Pattern,
    /// Other registers, of which the victim must use one too.
    pub also: Option<Pattern>,
    /// The chain ends when one of these counts, summed over later instructions, reaches its limit.
    pub lasts: &'static [Limit],
    /// The registers for which an instruction ends the chain.
    pub until: Option<Pattern>,
    /// The counts go on from the previous step's.
    pub keeps_age: bool,
    /// The instruction that began the chain may take this step too.
    pub at_once: bool,
}

pub(crate) type Limit = (fn(&View) -> u8, u8);

pub(crate) fn when(test: bool, registers: impl FnOnce() -> Registers) -> Registers {
    if test { registers() } else { Registers::NONE }
}

impl Hazard {
    /// Every hazard of every processor.
    pub fn all() -> &'static [Self] {
        HAZARDS
    }

    /// A short name, such as `trans-use`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What goes wrong in the hardware.
    pub fn reason(&self) -> &'static str {
        self.reason
    }

    /// Where it is documented.
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// Whether code for this target can meet it.
    pub fn applies_to(&self, target: Target) -> bool {
        self.affects(target.processor)
            && match self.needs {
                Needs::Nothing => true,
                Needs::Wave64 => target.wave == WaveSize::Wave64,
                Needs::Xnack => target.xnack != Setting::Off,
            }
    }

    fn affects(&self, processor: Processor) -> bool {
        self.processors >> processor.index() & 1 != 0
    }
}

/// An instruction that must come before another.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Gap {
    /// Why.
    pub hazard: &'static Hazard,
    /// What to insert.
    pub fix: Inst,
}

/// How far a chain has come. Chains that agree in this are merged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Progress {
    hazard: u8,
    step: u8,
    ages: [u8; 2],
    opener: Option<Opcode>,
    also: Registers,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Chain {
    progress: Progress,
    registers: Registers,
}

/// The hazards that earlier instructions have set up.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Tracker {
    target: Target,
    /// A bit for each hazard of the target.
    hazards: u64,
    /// Sorted, with no two of the same progress.
    chains: SmallVec<[Chain; 2]>,
}

impl Tracker {
    /// The state at a program's entry.
    pub fn new(target: Target) -> Self {
        let hazards = HAZARDS.iter().rfold(0, |bits, hazard| bits << 1 | u64::from(hazard.applies_to(target)));
        Self { target, hazards, chains: SmallVec::new() }
    }

    /// The same for a program that has only these opcodes. It need not follow the hazards that none of them suffers from.
    ///
    /// ```
    /// use opsmith_isa::{Opcode, Target, hazard::Tracker, parse};
    ///
    /// let target: Target = "gfx900".parse()?;
    /// let [write, load] = [parse("v_readfirstlane_b32 s0, v0", target)?, parse("global_load_dword v1, v0, s[0:1]", target)?];
    /// for (user, is_followed) in [(load.opcode, true), (Opcode::SMovB32, false)] {
    ///     let mut tracker = Tracker::for_opcodes(target, [write.opcode, user]);
    ///     tracker.advance(&write);
    ///     assert_eq!(tracker.required(&load).is_some(), is_followed);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn for_opcodes(target: Target, opcodes: impl IntoIterator<Item = Opcode>) -> Self {
        let all = Self::new(target);
        let mut harmless = all.hazards;
        opcodes.into_iter().for_each(|opcode| {
            let inst = Inst::new(opcode);
            let view = View::new(&inst, target);
            let suffered = members(harmless).filter(|&index| (HAZARDS[usize::from(index)].may_suffer)(&view));
            suffered.for_each(|index| harmless &= !(1 << index));
        });
        Self { hazards: all.hazards & !harmless, ..all }
    }

    /// What must be inserted before `inst`. There may be more once the tracker has advanced over it.
    pub fn required(&self, inst: &Inst) -> Option<Gap> {
        self.gap(&View::new(inst, self.target))
    }

    /// Notes that `inst` has been issued.
    pub fn advance(&mut self, inst: &Inst) {
        self.pass(&View::new(inst, self.target));
    }

    /// Gives `insert` all that must come before `inst`, and advances over those instructions and `inst`.
    pub fn step(&mut self, inst: &Inst, mut insert: impl FnMut(Inst)) {
        let view = View::new(inst, self.target);
        while !self.chains.is_empty()
            && let Some(Gap { fix, .. }) = self.gap(&view)
        {
            self.advance(&fix);
            insert(fix);
        }
        self.pass(&view);
    }

    /// Adds the state of another predecessor, and tells whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        other.chains.iter().fold(false, |changed, &chain| self.add(chain) | changed)
    }

    fn add(&mut self, chain: Chain) -> bool {
        match self.chains.binary_search_by(|other| other.progress.cmp(&chain.progress)) {
            Ok(at) => {
                let known = &mut self.chains[at].registers;
                std::mem::replace(known, *known | chain.registers) != *known
            }
            Err(at) => {
                self.chains.insert(at, chain);
                true
            }
        }
    }

    fn gap(&self, view: &View) -> Option<Gap> {
        let met = self.chains.iter().filter_map(|&Chain { progress, registers }| {
            let hazard = &HAZARDS[usize::from(progress.hazard)];
            let [last] = &hazard.steps[usize::from(progress.step)..] else { return None };
            let used = (hazard.victim)(view.opened_by(progress.opener));
            let left = last.lasts.first().map_or(0, |&(_, limit)| limit - progress.ages[0]);
            ((used & registers).any() && (used & progress.also).any()).then_some((hazard, left))
        });
        // A fix that is not a pause counts as a wait state too, so those go first, and then the longest pause.
        let (hazard, states) = met.min_by_key(|&(hazard, left)| (hazard.fix == Fix::Nop, std::cmp::Reverse(left)))?;
        Some(Gap { hazard, fix: hazard.fix.instruction(states, view.inst(), self.target.processor) })
    }

    fn pass(&mut self, view: &View) {
        if !self.chains.is_empty() {
            self.continue_chains(view);
        }
        for index in members(self.hazards) {
            let registers = (HAZARDS[usize::from(index)].steps[0].matches)(view);
            if registers.any() {
                self.begin_chain(index, registers, view);
            }
        }
    }

    #[inline(never)]
    fn continue_chains(&mut self, view: &View) {
        let mut begun = SmallVec::<[Chain; 4]>::new();
        self.chains.retain(|chain| {
            let view = view.opened_by(chain.progress.opener);
            begun.extend(chain.take_step(chain.progress.step + 1, view));
            let also = chain.progress.also;
            let lives = chain.outlives(view);
            // It would be out of order where it is.
            let moves = lives && chain.progress.also != also;
            begun.extend(moves.then_some(*chain));
            lives && !moves
        });
        begun.iter().for_each(|&chain| _ = self.add(chain));
    }

    #[inline(never)]
    fn begin_chain(&mut self, index: u8, registers: Registers, view: &View) {
        let hazard = &HAZARDS[usize::from(index)];
        let opener = hazard.by_opcode.then(|| view.opcode());
        let progress = Progress { hazard: index, step: 0, ages: [0; 2], opener, also: Registers::ALL };
        let chain = Chain { progress, registers };
        self.add(chain);
        if hazard.steps.get(1).is_some_and(|step| step.at_once)
            && let Some(further) = chain.take_step(1, view)
        {
            self.add(further);
        }
    }
}

/// The places of the bits that are set.
fn members(mut bits: u64) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as u8);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

impl Chain {
    fn take_step(&self, index: u8, view: &View) -> Option<Self> {
        let step = HAZARDS[usize::from(self.progress.hazard)].steps.get(usize::from(index))?;
        let registers = self.registers & (step.matches)(view);
        registers.any().then(|| {
            let ages = if step.keeps_age { self.progress.ages } else { [0; 2] };
            let also = step.also.map_or(self.progress.also, |also| also(view));
            Self { progress: Progress { step: index, ages, also, ..self.progress }, registers }
        })
    }

    /// Ages the chain by one instruction. All chains of a step age alike, so they stay in order.
    fn outlives(&mut self, view: &View) -> bool {
        let step = &HAZARDS[usize::from(self.progress.hazard)].steps[usize::from(self.progress.step)];
        for (age, &(count, limit)) in self.progress.ages.iter_mut().zip(step.lasts) {
            *age += count(view);
            if *age >= limit {
                return false;
            }
        }
        if let Some(until) = step.until {
            let ended = until(view);
            self.registers = self.registers & !ended;
            if step.also.is_some() {
                self.progress.also = self.progress.also & !ended;
            }
        }
        self.registers.any() && self.progress.also.any()
    }
}
