//! What the hardware asks of a whole shader, beyond what the encoder checks.

use std::collections::BTreeMap;

use super::group::TRANS;
use super::{
    Cf, Error, Export, ExportType, Feature, Field, Group, Inst, Location, Opcode, Processor, Program, Property, Select,
    Setting, Shader, Slot, Source, Special, Stage, encode,
};

impl Shader {
    /// Every fault that can be seen without running it.
    pub fn validate(&self) -> Vec<Error> {
        let program = match self.program() {
            Ok(program) => program,
            Err(error) => return vec![error],
        };
        let mut faults = program.validate(self.processor);
        self.check_resources(&program, &mut faults);
        self.check_exports(&program, &mut faults);
        self.check_bindings(&program, &mut faults);
        faults
    }

    fn check_resources(&self, program: &Program, faults: &mut Vec<Error>) {
        let (processor, limits) = (self.processor, self.processor.limits());
        let mut fail = |cause: String| faults.push(Error::new(cause));
        if let Some((setting, value)) = self.overflow {
            fail(format!("{processor} has no room for {value} in {setting:?}"));
        }
        let (needed, declared) = (program.least_stack_depth(processor), self.stack_entries());
        if needed > declared {
            fail(format!("it needs {needed} stack entries, and declares {declared}"));
        }
        let invocations = self.meta.group_size.map(|size| size.iter().fold(1u32, |all, &one| all.saturating_mul(one)));
        let amounts = [
            ("registers", self.gprs(), limits.gprs),
            ("bytes of shared memory", self.get(Setting::LdsDwords) * 4, limits.lds_bytes),
            ("invocations in a workgroup", invocations.unwrap_or(0), limits.group_size),
        ];
        for (what, amount, limit) in amounts.into_iter().filter(|&(_, amount, limit)| amount > limit) {
            fail(format!("it declares {amount} {what}, and {processor} has {limit}"));
        }
        if invocations == Some(0) {
            fail("its workgroup is empty".to_owned());
        }
        let is_temporary = |at, gpr| matches!(at, Location::Group(..)) && gpr >= limits.gprs;
        let undeclared = |&(at, gpr): &(Location, u32)| gpr >= self.gprs() && !is_temporary(at, gpr);
        if let Some((at, gpr)) = program.gprs(processor).into_iter().find(undeclared) {
            faults.push(at.error(format!("r{gpr} is beyond the {} registers that are declared", self.gprs())));
        }
    }

    fn check_exports(&self, program: &Program, faults: &mut Vec<Error>) {
        let stage = self.meta.stage;
        let wanted: &[_] = match stage {
            Stage::Vertex => &[ExportType::Position, ExportType::Parameter],
            Stage::Fragment => &[ExportType::Pixel],
            Stage::Compute => &[],
        };
        // For each type, its last export, and whether that is marked done.
        let mut last = BTreeMap::new();
        for (index, Cf { inst, .. }) in
            program.cf.iter().enumerate().filter(|(_, cf)| cf.inst.opcode.has(Property::Exports))
        {
            let (at, kind) = (Location::Cf(index), inst.symbol::<ExportType>(Field::Target));
            if kind.is_none_or(|kind| !wanted.contains(&kind))
                || inst.exports(self.processor).any(|place| place.is_none())
            {
                faults.push(at.error(format!("a {} shader cannot export to this place", stage.name())));
            } else if let Some((_, true)) = last.insert(kind, (at, inst.opcode.has(Property::Done))) {
                faults.push(at.error("an export of this type was already marked done"));
            }
        }
        for &kind in wanted {
            match last.get(&Some(kind)) {
                Some((at, false)) => faults.push(at.error("the last export of its type must be `export_done`")),
                None => faults.push(Error::new(format!(
                    "a {} shader must export a {}",
                    stage.name(),
                    super::Symbol::name(kind)
                ))),
                Some(_) => {}
            }
        }
        if program.kills() && (stage != Stage::Fragment || self.get(Setting::KillEnable) == 0) {
            faults.push(Error::new("only a fragment shader that sets kill_enable may kill"));
        }
        if self.config.get(self.processor, Setting::ZExport, 0).is_some_and(|enabled| enabled != 0)
            && !program.exported(self.processor).contains_key(&Export::Depth)
        {
            faults.push(Error::new("z_export is set, and no depth is exported"));
        }
    }

    fn check_bindings(&self, program: &Program, faults: &mut Vec<Error>) {
        let (processor, limits) = (self.processor, self.processor.limits());
        for (index, binding) in self.meta.bindings.iter().enumerate() {
            let (number, limit) = match binding.slot {
                Slot::Constants(number) => (number, limits.constant_buffers),
                Slot::Resource(number) => (number, limits.resources),
                Slot::Sampler(number) => (number, limits.samplers),
                Slot::Rat(number) => (number, limits.rats),
            };
            if u32::from(number) >= limit {
                return faults
                    .push(Error::new(format!("{} is bound, and {processor} has {limit} of those", binding.slot)));
            } else if self.meta.bindings[..index].iter().any(|other| other.slot == binding.slot) {
                return faults.push(Error::new(format!("{} is bound twice", binding.slot)));
            }
        }
        for (at, inst) in program.insts().filter(|(_, inst)| inst.get(Field::Sampler) as u32 >= limits.samplers) {
            faults.push(at.error(format!("it names sampler {}, of {}", inst.get(Field::Sampler), limits.samplers)));
        }
    }
}

impl Program {
    /// Every fault that can be seen in the code alone.
    pub fn validate(&self, processor: Processor) -> Vec<Error> {
        let mut faults = Vec::from_iter(encode(self, processor).err());
        let (depths, nesting) = self.depths();
        faults.extend(nesting);
        if !self.cf.iter().any(|cf| cf.inst.ends()) {
            faults.push(Error::new("the program has no end"));
        }
        for (index, (cf, depth)) in self.cf.iter().zip(depths).enumerate() {
            let (at, opcode) = (Location::Cf(index), cf.inst.opcode);
            let extends_clause = self.cf.get(index + 1).is_some_and(|next| next.inst.opcode.has(Property::AluClause));
            if opcode == Opcode::AluPushBefore && depth.breaks_push(processor, false) {
                faults
                    .push(at.error(format!("on {processor} this push fails at this depth; use `push` and then `alu`")));
            } else if opcode == Opcode::AluExt && !extends_clause {
                faults.push(at.error("an ALU clause must follow it"));
            } else if cf.inst.is(Field::WholeQuad) && cf.inst.is(Field::ValidPixel) {
                faults.push(at.error("whole_quad and valid_pixel exclude each other"));
            } else if opcode.has(Property::UsesVertexCache) && !processor.has(Feature::VertexClause) {
                faults.push(at.error(format!("{processor} has no vertex cache; use `tex`")));
            }
            faults.extend(check_groups(index, cf.groups(), processor).err());
            faults.extend(check_fetches(index, cf, processor).err());
        }
        faults
    }
}

/// Checks that what lives for one clause or one group is there when it is read.
fn check_groups(index: usize, groups: &[Group], processor: Processor) -> Result<(), Error> {
    let limits = processor.limits();
    let (mut previous, mut has_address, mut queued) = (&Group::default(), false, 0usize);
    let mut temporaries = Vec::new();
    for (place, group) in groups.iter().enumerate() {
        let gives = |slot: usize| previous.slots[slot].is_some_and(|alu| alu.opcode != Opcode::AluNop);
        for (slot, alu) in group.iter() {
            let fail = |cause: String| Err(Location::Group(index, place, Some(slot)).error(cause));
            for src in alu.sources() {
                let missing = match src.source {
                    Source::Special(Special::Pv) if !gives(src.chan as usize) => {
                        "the previous group gives nothing there"
                    }
                    Source::Special(Special::Ps) if !gives(TRANS) => "the previous group has nothing in slot t",
                    Source::Gpr(gpr)
                        if u32::from(gpr) >= limits.gprs && (src.rel || !temporaries.contains(&(gpr, src.chan))) =>
                    {
                        "it is a clause temporary, which takes no index and must be written in this clause"
                    }
                    source if source.is_queue() && queued == 0 => "the queue is empty",
                    _ => continue,
                };
                return fail(format!("`{src}` is read, and {missing}"));
            }
            if alu.uses_address() && !has_address {
                return fail(
                    "it is relative, and no earlier group of its clause loads the address register".to_owned(),
                );
            } else if alu.opcode.has(Property::Kills) && place + 1 != groups.len() {
                return fail("a kill must be in the last group of its clause".to_owned());
            }
        }
        let operations = group.iter().map(|(_, alu)| alu);
        has_address |= operations.clone().any(|alu| alu.opcode.has(Property::LoadsAddress));
        queued -=
            operations.clone().flat_map(|alu| alu.sources()).filter(|src| src.source.pops_queue()).take(1).count();
        queued += operations.clone().filter(|alu| alu.opcode.has(Property::FillsQueue)).count();
        let written = operations.map(|alu| alu.dst).filter(|dst| dst.write && u32::from(dst.gpr) >= limits.gprs);
        temporaries.extend(written.map(|dst| (dst.gpr, dst.chan)));
        previous = group;
    }
    match queued {
        0 => Ok(()),
        _ => Err(Location::Cf(index).error("its clause leaves results in the queue of shared memory")),
    }
}

fn check_fetches(index: usize, cf: &Cf, processor: Processor) -> Result<(), Error> {
    let (clause, fetches) = (cf.inst.opcode, cf.fetches());
    for (place, fetch) in fetches.iter().enumerate() {
        let (at, opcode) = (Location::Fetch(index, place), fetch.opcode);
        let fits = match () {
            _ if opcode.has(Property::GlobalShare) => clause.has(Property::TakesGlobalShare),
            _ if opcode.has(Property::TextureFetch) => clause.has(Property::TakesTextures),
            _ if opcode.has(Property::VertexFetch) && clause.has(Property::TakesTextures) => {
                processor.has(Feature::MixedFetchClause)
            }
            _ => !clause.has(Property::TakesGlobalShare),
        };
        if !fits {
            return Err(at.error(format!(
                "`{}` cannot be in a `{}` clause on {processor}",
                opcode.name(),
                clause.name()
            )));
        }
        let selects = |inst: &Inst, field| inst.swizzle(field).map_or([Select::Mask; 4], |swizzle| swizzle.0);
        let feeds = |earlier: &Inst| {
            let is_written = |&select: &Select| {
                selects(earlier, Field::DstSel).get(select as usize).is_some_and(|&it| it != Select::Mask)
            };
            earlier.get(Field::DstGpr) == fetch.get(Field::SrcGpr)
                && selects(fetch, Field::SrcSel).iter().any(is_written)
        };
        if opcode.has(Property::TextureFetch) && fetches[..place].iter().any(feeds) {
            return Err(at.error("it reads what an earlier fetch of its clause writes"));
        }
    }
    Ok(())
}
