//! Our vertex set-up and exports, against those that Mesa's ACO compiles for the same pair.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result, ensure};
use opsmith::Target;
use opsmith_harness::{Context, Skipped};
use opsmith_isa::object::CodeObject;
use opsmith_isa::object::pal::export;
use opsmith_isa::{Opcode, Operand, RegFile, Role, WaveSize};

use super::Case;

/// One of each generation, with RADV's name for it. The last four are for `--full`.
const PROCESSORS: [(&str, &str); 9] = [
    ("gfx600", "tahiti"),
    ("gfx900", "vega10"),
    ("gfx1030", "navi21"),
    ("gfx1100", "navi31"),
    ("gfx1200", "gfx1200"),
    ("gfx701", "hawaii"),
    ("gfx803", "polaris10"),
    ("gfx1010", "navi10"),
    ("gfx1150", "gfx1150"),
];
const SCENES: [&str; 7] =
    ["instances", "intrinsics", "points", "clip-distance", "depth-export", "targets", "no-targets"];

/// What two compilers must agree on for one stage. Parameters are left out, since each packs them in its own way.
#[derive(Debug, Default, PartialEq)]
struct Contract {
    /// The VGPRs that are read before they are written.
    inputs: BTreeSet<u32>,
    /// Each export's target, and whether it is compressed and the last.
    exports: BTreeSet<(u32, bool, bool)>,
    stores_to_ring: bool,
}

impl Contract {
    fn note(
        &mut self,
        written: &mut BTreeSet<u32>,
        reads: impl Iterator<Item = u32>,
        writes: impl Iterator<Item = u32>,
    ) {
        self.inputs.extend(reads.filter(|register| !written.contains(register)));
        written.extend(writes);
    }

    fn of_ours(pipeline: &[u8]) -> Result<Vec<Self>> {
        let object = CodeObject::read(pipeline)?;
        let shaders = object.pipeline()?.context("no pipeline")?.shaders;
        shaders
            .iter()
            .map(|shader| Self::of_code(&object.image()[shader.kernel.entry as usize..], shader.kernel.target))
            .collect()
    }

    /// Reads up to the end of the main path.
    fn of_code(mut code: &[u8], target: opsmith_isa::Target) -> Result<Self> {
        let (mut contract, mut written) = (Self::default(), BTreeSet::new());
        loop {
            let decoded = opsmith_isa::decode(code, target)?;
            if decoded.inst.opcode == Opcode::SEndpgm {
                return Ok(contract);
            }
            let inst = decoded.inst;
            let vgprs = |wanted: fn(Role) -> bool| {
                inst.operands().filter(move |&(role, _)| wanted(role)).flat_map(|(_, operand)| match operand {
                    Operand::Reg(reg) if reg.file == RegFile::Vgpr => {
                        reg.index.into()..u32::from(reg.index) + u32::from(reg.dwords)
                    }
                    _ => 0..0,
                })
            };
            // A parameter's unused channels are stored as they are.
            contract.note(
                &mut written,
                vgprs(|role| !matches!(role, Role::Vdst | Role::Vdata)),
                vgprs(|role| role == Role::Vdst),
            );
            let target = inst.imm(Role::Target) as u32;
            contract.exports.extend(
                (inst.opcode == Opcode::Exp && target < export::PARAMETER)
                    .then(|| (target, inst.flag(Role::Compr), inst.flag(Role::Done))),
            );
            contract.stores_to_ring |= inst.opcode == Opcode::BufferStoreDwordx4 && inst.flag(Role::Idxen);
            code = &code[decoded.size..];
        }
    }

    /// Reads the words beside a disassembly. Where RADV has no disassembler, it prints ACO's own notation.
    fn of_aco(dump: &str, target: opsmith_isa::Target) -> Result<Self> {
        let (allocated, dump) = dump.split_once("\ndisasm:").context("ACO gave no disassembly")?;
        if let Some((_, listing)) = dump.split_once("After lowering to hw instructions") {
            return Ok(Self::of_listing(listing));
        }
        let bytes = |(_, words): (&str, &str)| -> Vec<u8> {
            words
                .split_whitespace()
                .filter_map(|word| u32::from_str_radix(word, 16).ok())
                .flat_map(u32::to_le_bytes)
                .collect()
        };
        // ACO uses a few forms of arithmetic that we cannot decode, so the registers come from its own listing.
        let lines = dump.lines().filter_map(|line| line.split_once(" ; ")).map(bytes);
        let code: Vec<_> = lines
            .filter(|line| opsmith_isa::decode(line, target).is_ok_and(|it| it.size == line.len()))
            .flatten()
            .collect();
        Ok(Self { inputs: Self::of_listing(allocated).inputs, ..Self::of_code(&code, target)? })
    }

    fn of_listing(listing: &str) -> Self {
        let vgprs = |text: &str| -> Vec<u32> {
            let ranges = text
                .split("v[")
                .skip(1)
                .filter_map(|rest| rest.split_once(']'))
                .map(|(it, _)| it.split_once('-').unwrap_or((it, it)));
            ranges.filter_map(|(first, last)| Some(first.parse().ok()?..=last.parse().ok()?)).flatten().collect()
        };
        let (mut contract, mut written) = (Self::default(), BTreeSet::new());
        for line in listing
            .lines()
            .map(str::trim)
            .take_while(|line| !line.starts_with("s_endpgm"))
            .filter(|line| !line.contains("p_startpgm"))
        {
            if line.starts_with("buffer_store") {
                contract.stores_to_ring |= line.contains("swizzled");
                continue;
            }
            let (results, operands) = line.split_once(" = ").unwrap_or(("", line));
            contract.note(&mut written, vgprs(operands).into_iter(), vgprs(results).into_iter());
            let last = line.rsplit(' ').next().unwrap_or_default();
            let numbered = |stem, first: u32| Some(first + last.strip_prefix(stem)?.parse::<u32>().ok()?);
            let target = match last {
                _ if !line.starts_with("exp ") || last.starts_with("param") => continue,
                "mrtz" => export::DEPTH,
                "null" => export::NULL,
                _ => numbered("mrt", export::COLOR).or(numbered("pos", export::POSITION)).unwrap_or(export::PRIMITIVE),
            };
            contract.exports.insert((target, line.contains(" compr"), line.contains(" done")));
        }
        contract
    }
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let mesa = std::env::home_dir().unwrap_or_default().join(".cache/aco-stats/root/usr");
    if !mesa.exists() {
        return Err(Skipped("RADV is not unpacked; `aco-stats` does that on its first run".to_owned()).into());
    }
    let (processors, mut failures) = (&PROCESSORS[..if context.full { PROCESSORS.len() } else { 5 }], Vec::new());
    for name in SCENES.into_iter().filter(|name| context.selects(name)) {
        let case = Case::read(name)?;
        let modules = case.modules()?;
        for &(processor, family) in processors {
            let pipeline = case.link(&modules, &processor.parse::<Target>()?.with_wave_size(64)?)?;
            // As here, GFX10 is to use its vertex stage. The later ones have none.
            let debug = if processor.starts_with("gfx10") { "nocache,shaders,nongg" } else { "nocache,shaders,nonggc" };
            let mut command = case.with_vulkan(context, &context.scratch(name), &pipeline)?;
            command
                .env("RADV_FORCE_FAMILY", family)
                .env("RADV_DEBUG", debug)
                .env("LD_LIBRARY_PATH", mesa.join("lib/x86_64-linux-gnu"));
            let done = command.env("VK_ICD_FILENAMES", mesa.join("share/vulkan/icd.d/radeon_icd.json")).output()?;
            let dump = String::from_utf8_lossy(&done.stderr);
            let target = processor.parse::<opsmith_isa::Target>()?.with_wave(WaveSize::Wave64)?;
            let mut theirs =
                dump.split("\nAfter RA:").skip(1).map(|it| Contract::of_aco(it, target)).collect::<Result<Vec<_>>>()?;
            ensure!(done.status.success() && theirs.len() == 2, "ACO gave no listings for {name} on {family}");
            let mut ours = Contract::of_ours(&pipeline)?;
            theirs.reverse();
            // Each compiler chooses a fragment's input registers for itself.
            [&mut ours, &mut theirs].into_iter().for_each(|stages| stages[1].inputs.clear());
            failures.extend(
                (ours != theirs).then(|| format!("{name} on {processor}:\n  ours {ours:?}\n  ACO's {theirs:?}")),
            );
        }
    }
    ensure!(failures.is_empty(), "\n{}", failures.join("\n"));
    println!("the vertex input registers and the exports are ACO's, on {} processors", processors.len());
    Ok(())
}
