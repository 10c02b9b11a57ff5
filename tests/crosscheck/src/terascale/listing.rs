//! Writes a decoded program as llc's listing would, to compare the two line by line.

use anyhow::{Result, bail, ensure};
use opsmith_isa::terascale::{
    Alu, Cf, DataFormat, Field, Group, Inst, Omod, Opcode, Predicate, Processor, Program, Property, RatOp, Select,
    Source, Special, Src, Symbol, Window,
};

/// Where LLVM's name is not ours in capitals.
const NAMES: [(Opcode, &str); 11] = [
    (Opcode::LdsXchgRet, "LDS_WRXCHG_RET"),
    (Opcode::LdsCmpXchgRet, "LDS_CMPST"),
    (Opcode::AshrInt, "ASHR"),
    (Opcode::LshrInt, "LSHR"),
    (Opcode::LshlInt, "LSHL"),
    (Opcode::MulhiUint, "MULHI"),
    (Opcode::AluNop, "NOP"),
    (Opcode::LoopEnd, "END_LOOP"),
    (Opcode::Sample, "TEX_SAMPLE"),
    (Opcode::MemRatNocache, "MEM_RAT_CACHELESS"),
    (Opcode::ExportDone, "EXPORT"),
];
const BANK_SWIZZLES: [&str; 6] =
    ["", "BS:VEC_021/SCL_122", "BS:VEC_120/SCL_212", "BS:VEC_102/SCL_221", "BS:VEC_201", "BS:VEC_210"];

fn name(opcode: Opcode) -> String {
    NAMES.iter().find(|it| it.0 == opcode).map_or_else(|| opcode.name().to_uppercase(), |it| it.1.to_owned())
}

fn channel(chan: impl ToString) -> String {
    chan.to_string().to_uppercase()
}

fn swizzle(inst: &Inst, field: Field) -> String {
    let letter = |select: Select| char::from(b"XYZW01?_"[select as usize]);
    inst.swizzle(field).map_or(String::new(), |swizzle| swizzle.0.map(letter).iter().collect())
}

fn source(src: &Src, windows: &[Window; 4]) -> String {
    let chan = channel(src.chan);
    let text = match src.source {
        Source::Gpr(gpr) if src.rel => format!("T({gpr} + AR.x).{chan}+"),
        Source::Gpr(gpr) => format!("T{gpr}.{chan}"),
        Source::Literal(bits) => format!("literal({})", bits.cast_signed()),
        Source::Cache { set, index } => format!("KC{set}[{index}].{chan}"),
        Source::Constant { buffer, index } => {
            let holds = |it: &&Window| it.buffer == buffer && (it.first..it.first + it.count).contains(&index);
            let (set, window) = windows.iter().enumerate().find(|(_, it)| holds(it)).unwrap_or((0, &windows[0]));
            format!("KC{set}[{}].{chan}", index - window.first)
        }
        Source::Special(Special::Pv) => format!("PV.{chan}"),
        Source::Special(special) => match special {
            Special::Zero => "0.0",
            Special::One => "1.0",
            Special::Half => "0.5",
            Special::OneInt => "1",
            Special::Ps => "PS",
            Special::LdsOqAPop => "OQAP",
            _ => special.name(),
        }
        .to_owned(),
        _ => src.to_string(),
    };
    let (sign, bar) = (if src.neg { "-" } else { "" }, if src.abs { "|" } else { "" });
    format!("{sign}{bar}{text}{bar}")
}

fn operation(alu: &Alu, is_last: bool, windows: &[Window; 4]) -> String {
    let (flag, dst) = (|holds, text| if holds { text } else { "" }, alu.dst);
    let result = match alu.opcode {
        Opcode::GroupBarrier => return name(alu.opcode),
        Opcode::LdsCmpXchgRet => String::new(),
        opcode if opcode.has(Property::Lds) => flag(opcode.has(Property::FillsQueue), "OQAP").to_owned(),
        opcode if opcode.has(Property::LoadsAddress) => "AR.x".to_owned(),
        _ if alu.update_exec_mask || alu.update_pred => {
            format!("{}{}PredicateBit", flag(alu.update_exec_mask, "ExecMask,"), flag(alu.update_pred, "Pred,"))
        }
        _ if dst.rel => format!("T({} + AR.x).{}+", dst.gpr, channel(dst.chan)),
        _ => format!("T{}.{}", dst.gpr, channel(dst.chan)),
    };
    let masked = flag(!dst.write && !alu.opcode.has(Property::Lds), "(MASKED)");
    let sources: String = alu.sources().iter().map(|src| source(src, windows)).collect();
    let predicate = [(Predicate::Zero, "Pred_sel_zero"), (Predicate::One, "Pred_sel_one")]
        .map(|it| flag(it.0 == alu.predicate, it.1))
        .concat();
    let (name, clamp, last, scale) =
        (name(alu.opcode), flag(alu.clamp, "_SAT"), flag(is_last, "*"), flag(alu.omod != Omod::None, "omod"));
    format!(
        "{name}{clamp}{last}{result}{masked}{scale}{sources}{predicate}{}",
        BANK_SWIZZLES[usize::from(alu.bank_swizzle)]
    )
}

fn fetch(inst: &Inst) -> String {
    let [dst, src, resource] = [Field::DstGpr, Field::SrcGpr, Field::Resource].map(|field| inst.get(field));
    if inst.opcode == Opcode::Vfetch {
        let (bits, channels) = match inst.symbol(Field::DataFormat) {
            Some(DataFormat::F8) => (8, "X"),
            Some(DataFormat::F16) => (16, "X"),
            Some(DataFormat::F32) => (32, "X"),
            Some(DataFormat::F32_32) => (64, "XY"),
            Some(DataFormat::F32_32_32_32) => (128, "XYZW"),
            _ => (0, ""),
        };
        let (chan, offset) = (char::from(b"XYZW"[inst.get(Field::SrcChan) as usize]), inst.get(Field::Offset));
        let is_plain = swizzle(inst, Field::DstSel).trim_end_matches('_') == channels;
        return format!(
            "VTX_READ_{bits} T{dst}.{} T{src}.{chan} {offset} #{resource}",
            if is_plain { channels } else { "?" }
        );
    }
    let kinds: String =
        (0..4).map(|axis| if inst.get(Field::Normalized) >> axis & 1 != 0 { 'N' } else { 'U' }).collect();
    let (to, from, sampler) = (swizzle(inst, Field::DstSel), swizzle(inst, Field::SrcSel), inst.get(Field::Sampler));
    format!("{} T{dst}.{to} T{src}.{from} RID:{resource} SID:{sampler} CT:{kinds}", name(inst.opcode))
}

fn control(Cf { inst, .. }: &Cf, count: usize, windows: &[Window; 4]) -> String {
    let (name, [gpr, index, pops]) =
        (name(inst.opcode), [Field::Gpr, Field::IndexGpr, Field::PopCount].map(|it| inst.get(it)));
    let lock = |it: &Window| {
        if it.count == 0 { String::new() } else { format!("CB{}:{}-{}", it.buffer, it.first, it.first + it.count) }
    };
    match inst.opcode {
        opcode if opcode.has(Property::AluClause) => {
            format!("{name} {} KC0[{}] KC1[{}]", count - 1, lock(&windows[0]), lock(&windows[1]))
        }
        opcode if opcode.has(Property::FetchClause) => format!("{name} {}", count - 1),
        opcode if opcode.has(Property::Exports) => format!("{name} T{gpr}.{}", swizzle(inst, Field::Sel)),
        Opcode::Jump | Opcode::Else | Opcode::Pop | Opcode::Push => {
            format!("{name} @{} POP:{pops}", inst.get(Field::Addr))
        }
        opcode if opcode.has(Property::Jumps) => format!("{name} @{}", inst.get(Field::Addr)),
        Opcode::MemRat | Opcode::MemRatNocache => {
            let mask: String =
                "XYZW".char_indices().filter(|it| inst.get(Field::CompMask) >> it.0 & 1 != 0).map(|it| it.1).collect();
            match inst.symbol(Field::RatOp).unwrap_or(RatOp::Nop) {
                RatOp::StoreRaw => format!("{name} STORE_RAW T{gpr}.{mask} T{index}.X {}", inst.get(Field::End)),
                RatOp::StoreDword if mask.len() == 1 => format!("{name} STORE_DWORD T{gpr}.X T{index}.X"),
                RatOp::StoreDword => format!("{name} STORE_DWORD T{gpr} T{index}.X"),
                RatOp::Mskor => format!("{name} MSKOR T{gpr}.XW T{index}.X"),
                // llc lists an atomic that returns nothing, and encodes the one that does.
                RatOp::XchgRtn => format!("{name} ATOMIC_XCHG_INT T{gpr} T{index}.X"),
                operation => format!(
                    "{name} ATOMIC_{} T{gpr} T{index}.X",
                    operation.name().trim_end_matches("_rtn").to_uppercase()
                ),
            }
        }
        Opcode::Nop if inst.ends() => "CF_END".to_owned(),
        _ => name,
    }
}

/// Control flow, then fetches, then ALU operations.
fn ours(program: &Program, processor: Processor) -> Vec<String> {
    let (mut flow, mut fetches, mut operations) = (Vec::new(), Vec::new(), Vec::new());
    for (index, cf) in program.cf.iter().enumerate() {
        let (windows, words) = (program.locked(index), cf.groups().iter().map(|group| group.words(processor)));
        flow.push(control(cf, words.sum::<usize>() + cf.fetches().len(), &windows));
        fetches.extend(cf.fetches().iter().map(fetch));
        let lines = |group: &Group| {
            let last = group.iter().last().map(|(slot, _)| slot);
            Vec::from_iter(group.iter().map(|(slot, alu)| operation(alu, Some(slot) == last, &windows)))
        };
        operations.extend(cf.groups().iter().flat_map(lines));
    }
    flow.retain(|line| line != "NOP");
    [flow, fetches, operations].concat()
}

/// llc's instructions, with each literal in its place, and without the addresses of clauses.
fn theirs(listing: &str) -> Result<Vec<String>> {
    let (mut lines, mut group_start, mut next_literal): (Vec<String>, _, _) = (Vec::new(), 0, 0);
    let code = listing.lines().filter(|line| line.starts_with('\t')).map(str::trim);
    for line in code.filter(|line| !line.starts_with(['.', ';']) && !line.contains("clause starting") && *line != "PAD")
    {
        if !line.starts_with(|first: char| first.is_ascii_alphabetic()) {
            for pair in line.split(',') {
                let Some((value, _)) = pair.trim().split_once('(') else { bail!("`{line}` is no pair of literals") };
                let value = value.parse::<i64>()? as i32;
                let name = format!("literal.{}", char::from(b"xyzw"[next_literal]));
                lines[group_start..]
                    .iter_mut()
                    .for_each(|line| *line = line.replace(&name, &format!("literal({value})")));
                next_literal += 1;
            }
            continue;
        }
        if lines.last().is_some_and(|last| last.contains('*') || last == "GROUP_BARRIER") {
            (group_start, next_literal) = (lines.len(), 0);
        }
        let starts_clause = line.starts_with("ALU") || line.starts_with("TEX ") || line.starts_with("VTX ");
        lines.push(Vec::from_iter(line.split(' ').filter(|word| !(starts_clause && word.starts_with('@')))).join(" "));
    }
    Ok(lines)
}

/// Gives how many instructions were compared.
pub(super) fn compare(program: &Program, processor: Processor, listing: &str) -> Result<usize> {
    let (ours, theirs) = (ours(program, processor), theirs(listing)?);
    // An exchange whose result is not used has the opcode of a write.
    let bare = |line: &str| line.replace([' ', ',', '\t'], "").replace("LDS_WRXCHG*", "LDS_WRITE*");
    for (ours, theirs) in ours.iter().zip(&theirs) {
        ensure!(bare(ours) == bare(theirs), "llc lists `{theirs}`, and we decode `{ours}`");
    }
    ensure!(ours.len() == theirs.len(), "llc lists {} instructions, and we decode {}", theirs.len(), ours.len());
    Ok(ours.len())
}
