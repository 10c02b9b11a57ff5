//! Our image instruction for each dimension and variant, against the one that llc makes from the intrinsic.
//!
//! Every operand is a different constant, so what each register holds says which operand it is.

mod cases;

use std::collections::HashMap;
use std::fs;

use anyhow::{Context as _, Result, ensure};
use object::{Object as _, ObjectSection as _};
use opsmith::{CompileOptions, Module, Source};
use opsmith_harness::{Context, output, parallel};
use opsmith_isa::{Inst, Opcode, Operand, RegFile, Role, Target, Unit};

use cases::Case;

const PROCESSORS: [&str; 9] =
    ["gfx600", "gfx700", "gfx803", "gfx900", "gfx90a", "gfx1010", "gfx1030", "gfx1100", "gfx1200"];

/// An image instruction, with constants in place of its vector registers.
#[derive(Debug, PartialEq)]
struct Access {
    opcode: Opcode,
    fields: Vec<(Role, i64)>,
    address: Vec<Option<u32>>,
    data: Vec<Option<u32>>,
}

/// The registers that are known to hold constants.
#[derive(Default)]
struct Constants(HashMap<(RegFile, u16), u32>);

impl Constants {
    /// What `len` registers hold, from the first of `role` on.
    fn read(&self, inst: &Inst, role: Role, len: usize) -> Vec<Option<u32>> {
        match inst.get(role) {
            Some(Operand::Reg(reg)) => (reg.index..).take(len).map(|it| self.0.get(&(reg.file, it)).copied()).collect(),
            Some(Operand::Imm(_) | Operand::Literal(_)) => vec![Some(inst.imm(role) as u32)],
            _ => vec![None],
        }
    }

    fn step(&mut self, inst: &Inst) {
        let Some(to) = inst.reg(Role::Vdst).or(inst.reg(Role::Sdst)) else { return };
        let source = self.read(inst, Role::Src0, 1)[0];
        let value = match inst.opcode {
            Opcode::VMovB32 | Opcode::SMovB32 => source,
            Opcode::VBfrevB32 | Opcode::SBrevB32 => source.map(u32::reverse_bits),
            _ => None,
        };
        (to.index..).take(to.dwords.into()).for_each(|index| _ = self.0.remove(&(to.file, index)));
        self.0.extend(value.map(|value| ((to.file, to.index), value)));
    }

    /// Before GFX10 the bytes do not say how long the address is.
    fn access(&self, inst: &Inst, case: &Case) -> Access {
        let parts: Vec<_> = inst.operands().map(|(role, _)| role).filter(|role| role.is_address()).collect();
        let len = |place| if place + 1 < parts.len() { 1 } else { case.address_len.saturating_sub(place) };
        let field = |(role, operand)| match operand {
            Operand::Imm(value) if value != 0 => Some((role, value)),
            _ => None,
        };
        Access {
            opcode: inst.opcode,
            fields: inst.operands().filter_map(field).collect(),
            address: parts.iter().enumerate().flat_map(|(place, &role)| self.read(inst, role, len(place))).collect(),
            data: inst.reg(Role::Vdata).map_or(Vec::new(), |data| self.read(inst, Role::Vdata, data.dwords.into())),
        }
    }
}

/// The image instructions of an ELF file, which has one for each case.
fn accesses(file: &[u8], target: Target, cases: &[Case]) -> Result<Vec<Access>> {
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(file)?;
    let mut code = file.section_by_name(".text").context("there is no code")?.data()?;
    let (mut constants, mut found) = (Constants::default(), Vec::new());
    while let Some(case) = cases.get(found.len()) {
        let decoded = opsmith_isa::decode(code, target).with_context(|| format!("{} has no instruction", case.name))?;
        found.extend((decoded.inst.opcode.unit() == Unit::Image).then(|| constants.access(&decoded.inst, case)));
        match decoded.inst.halves() {
            Some(halves) => halves.iter().for_each(|half| constants.step(half)),
            None => constants.step(&decoded.inst),
        }
        code = &code[decoded.size..];
    }
    Ok(found)
}

/// Gives how many cases there are, and the differences.
fn compare(context: &Context, processor: &str) -> Result<(usize, Vec<String>)> {
    let target: Target = processor.parse()?;
    let cases = cases::all(target);
    let functions: String =
        cases.iter().enumerate().map(|(number, case)| case.llvm.replace("@f(", &format!("@f{number}("))).collect();
    let source = context.scratch(format!("{processor}.ll"));
    fs::write(&source, functions)?;
    let mut llc = context.tool("llc-22")?;
    llc.args(["-mtriple=amdgcn-amd-amdpal", "-filetype=obj", "-o", "-", &format!("-mcpu={processor}")]);
    let mut differences = Vec::new();
    for (case, theirs) in cases.iter().zip(accesses(&output(llc.arg(source))?, target, &cases)?) {
        let module = Module::read(&Source::new(format!("{}.ir", case.name), case.ir.clone()), &Default::default())?;
        let compiled = module.compile(&processor.parse()?, &CompileOptions::default())?;
        let ours = accesses(&compiled.bytes, target, std::slice::from_ref(case))?.remove(0);
        if ours != theirs || theirs.address.iter().chain(&theirs.data).any(Option::is_none) {
            differences.push(format!("{} on {processor}:\n  ours  {ours:x?}\n  llc's {theirs:x?}", case.name));
        }
    }
    Ok((cases.len(), differences))
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let processors: Vec<_> = PROCESSORS.into_iter().filter(|name| context.selects(name)).collect();
    let mut failures = 0;
    for (processor, outcome) in processors.iter().zip(parallel(&processors, |name| compare(context, name))) {
        let (count, differences) = outcome.context(*processor)?;
        differences.iter().take(5).for_each(|difference| println!("{difference}"));
        println!("{processor}: {} of {count} have llc's opcode, fields, address and data", count - differences.len());
        failures += differences.len();
    }
    ensure!(failures == 0, "{failures} instructions differ");
    Ok(())
}
