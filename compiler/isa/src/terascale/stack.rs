//! The stack of active masks: how deep a program goes, whether it is balanced, and the errata of pushes.

use super::{Cf, Error, Feature, Field, Inst, Location, Opcode, Processor, Program, Property};

/// What is on the stack.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Depth {
    loops: u32,
    pushes: u32,
}

impl Depth {
    fn levels(self) -> u32 {
        self.loops + self.pushes
    }

    /// The parts of entries that are taken.
    fn elements(self, processor: Processor) -> u32 {
        let limits = processor.limits();
        self.loops * limits.stack_entry_size + self.pushes + if self.pushes > 0 { limits.stack_reserve } else { 0 }
    }

    /// Whether `alu_push_before` fails at this depth. With `margin` this also holds where only Mesa avoids it.
    pub(super) fn breaks_push(self, processor: Processor, margin: bool) -> bool {
        let (size, taken) = (processor.limits().stack_entry_size, Self { loops: 0, ..self }.elements(processor));
        let crosses = self.pushes > 0 && (taken + 1) % size < 2 && taken + u32::from(margin) >= size;
        processor.has(Feature::PushBug) && crosses || processor.has(Feature::NestedLoopPushBug) && self.loops > 1
    }
}

impl Inst {
    /// How many levels a control flow instruction pops when it does not jump.
    pub fn pops(&self) -> usize {
        match self.opcode {
            Opcode::Pop | Opcode::PopWqm | Opcode::PopJump | Opcode::PopPush | Opcode::PopPushElse => {
                self.get(Field::PopCount) as usize
            }
            Opcode::AluPopAfter => 1,
            Opcode::AluPop2After => 2,
            _ => 0,
        }
    }
}

impl Program {
    /// The depth before each instruction and after the last, as structured code has it, and the first fault of its nesting.
    pub(super) fn depths(&self) -> (Vec<Depth>, Option<Error>) {
        let (mut depth, mut fault) = (Depth::default(), None);
        let mut depths = vec![depth];
        // Each open loop's start, and the pushes outside it.
        let mut loops: Vec<(usize, u32)> = Vec::new();
        for (index, Cf { inst, .. }) in self.cf.iter().enumerate() {
            let mut fail = |cause: &str| _ = fault.get_or_insert_with(|| Location::Cf(index).error(cause));
            let (opcode, outside) = (inst.opcode, loops.last().map_or(0, |open| open.1));
            if (inst.pops() as u32).max(matches!(opcode, Opcode::Else | Opcode::AluElseAfter).into())
                > depth.pushes - outside
            {
                fail("it needs more pushes than there are, within its loop");
            }
            depth.pushes = depth.pushes.saturating_sub(inst.pops() as u32).max(outside);
            if opcode.has(Property::Pushes) || matches!(opcode, Opcode::PopPush | Opcode::PopPushElse) {
                depth.pushes += 1;
            } else if opcode.has(Property::StartsLoop) {
                loops.push((index, depth.pushes));
            } else if opcode.has(Property::NeedsLoop) && loops.is_empty() {
                fail("it is outside any loop");
            } else if opcode == Opcode::LoopEnd {
                match loops.pop() {
                    None => fail("it ends no loop"),
                    Some(_) if depth.pushes != outside => fail("a push inside its loop is not popped"),
                    Some((start, _)) if inst.target() != Some(start + 1) => {
                        fail("it must jump to after its loop's start")
                    }
                    Some((start, _)) if self.cf[start].inst.target() != Some(index + 1) => {
                        fail("its loop's start must jump to after it");
                    }
                    Some(_) => {}
                }
                depth.pushes = outside;
            }
            depth.loops = loops.len() as u32;
            depths.push(depth);
        }
        if let Some(&(start, _)) = loops.last() {
            fault.get_or_insert_with(|| Location::Cf(start).error("its loop has no end"));
        }
        let fault = fault.or_else(|| self.misled_jump(&depths));
        (depths, fault)
    }

    /// The first jump that would arrive with another stack than its target has.
    fn misled_jump(&self, depths: &[Depth]) -> Option<Error> {
        self.cf.iter().enumerate().find_map(|(index, Cf { inst, .. })| {
            let (target, here) = (inst.target()?, depths[index]);
            let there = *depths.get(target)?;
            let cause = match inst.opcode {
                Opcode::Jump | Opcode::Else if there.levels() + inst.get(Field::PopCount) as u32 != here.levels() => {
                    let (left, wanted) =
                        (i64::from(here.levels()) - i64::from(inst.get(Field::PopCount)), there.levels());
                    format!("its jump leaves {left} levels on the stack, and its target has {wanted}")
                }
                Opcode::LoopBreak | Opcode::LoopContinue => {
                    let is_end = self.cf.get(target)?.inst.opcode == Opcode::LoopEnd && target > index;
                    let is_own = is_end && depths[index..=target].iter().all(|depth| depth.loops >= here.loops);
                    (!is_own || there.loops != here.loops).then(|| "it must jump to the end of its loop".to_owned())?
                }
                _ => return None,
            };
            Some(Location::Cf(index).error(cause))
        })
    }

    fn stack_entries(&self, processor: Processor, spare: u32) -> u32 {
        let passing = |(cf, &depth): (&Cf, &Depth)| match cf.inst.opcode {
            Opcode::Call | Opcode::AluBreak | Opcode::AluContinue => Depth { pushes: depth.pushes + 1, ..depth },
            _ => depth,
        };
        let depths = self.depths().0;
        let deepest = self.cf.iter().zip(&depths).map(passing).map(|depth| depth.elements(processor)).max();
        let elements = deepest.filter(|&elements| elements > 0).map_or(0, |elements| elements + spare);
        // The register counts in fours, whatever the size of an entry.
        elements.div_ceil(4)
    }

    /// The stack entries to declare for it.
    pub fn stack_depth(&self, processor: Processor) -> u32 {
        self.stack_entries(processor, processor.limits().stack_spare)
    }

    /// The entries without which it is known to fail.
    pub(super) fn least_stack_depth(&self, processor: Processor) -> u32 {
        let entries = |depth: &Depth| depth.elements(processor).div_ceil(processor.limits().stack_entry_size);
        self.depths().0.iter().map(entries).max().unwrap_or(0)
    }

    /// Splits each `alu_push_before` that would fail into `push` and `alu`, and renumbers the jumps.
    pub fn avoid_push_errata(&mut self, processor: Processor) {
        let (mut places, depths) = (Vec::new(), self.depths().0);
        for (mut cf, depth) in std::mem::take(&mut self.cf).into_iter().zip(depths) {
            places.push(self.cf.len());
            if cf.inst.opcode == Opcode::AluPushBefore && depth.breaks_push(processor, true) {
                self.cf.push(Cf::new(Inst::new(Opcode::Push)));
                cf.inst.opcode = Opcode::Alu;
            }
            self.cf.push(cf);
        }
        places.push(self.cf.len());
        for pair in places.windows(2) {
            if pair[1] - pair[0] == 2 {
                self.cf[pair[0]].inst.set(Field::Addr, pair[0] + 1);
            }
            let inst = &mut self.cf[pair[1] - 1].inst;
            if let Some(&place) = inst.target().and_then(|target| places.get(target)) {
                inst.set(Field::Addr, place);
            }
        }
    }
}
