//! Reads each encodable record into a row, and folds the rows that differ only in the width of a register tuple.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;
use rustc_hash::FxHashMap;

use super::operands::Operands;
use super::records::{Record, Records};
use super::{layout, names, processors};
use crate::Result;
use crate::amd::tables::{AliasRow, ImageRow, LayoutRow, OpcodeRow};

/// The bits of `TSFlags` that say something about the instruction, rather than about LLVM's passes.
const FLAGS: [&str; 42] = [
    "SALU",
    "VALU",
    "SOP1",
    "SOP2",
    "SOPC",
    "SOPK",
    "SOPP",
    "VOP1",
    "VOP2",
    "VOPC",
    "VOP3",
    "VOP3P",
    "VOPD3",
    "VINTRP",
    "VINTERP",
    "SDWA",
    "DPP",
    "TRANS",
    "MUBUF",
    "MTBUF",
    "SMRD",
    "MIMG",
    "VIMAGE",
    "VSAMPLE",
    "EXP",
    "FLAT",
    "DS",
    "LDSDIR",
    "FlatGlobal",
    "FlatScratch",
    "TENSOR_CNT",
    "Gather4",
    "VOP3_OPSEL",
    "IntClamp",
    "IsPacked",
    "IsMAI",
    "IsDOT",
    "IsWMMA",
    "IsSWMMAC",
    "IsAtomicRet",
    "IsAtomicNoRet",
    "GWS",
];
/// The other bits that are known, and of no use here.
const IGNORED_FLAGS: &str = "0 ASYNC_CNT ClampHi ClampLo D16Buf DisableWQM EXP_CNT FPAtomic FPClamp FPDPRounding FixedSize \
    IsNeverUniform LGKM_CNT ScalarStore Spill TiedSourceNotRead VM_CNT WQM maybeAtomic renamedInGFX9";
const FIELDS: [&str; 9] = [
    "mayLoad",
    "mayStore",
    "hasSideEffects",
    "isBranch",
    "isIndirectBranch",
    "isCall",
    "isBarrier",
    "isReturn",
    "isCompare",
];
const IMAGE_FIELDS: [&str; 5] = ["Sampler", "Atomic", "MSAA", "BVH", "A16"];

/// An instruction with its shared parts spelled out.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Instruction {
    pub opcode: String,
    pub mnemonic: String,
    pub condition: String,
    pub bits: u128,
    pub layout: LayoutRow,
    pub syntax: String,
    pub traits: String,
    pub operands: Vec<String>,
}

/// The bits of `TSFlags` that are neither read nor known to be of no use.
pub(super) fn unread_flags(records: &Records) -> Vec<String> {
    let is_known = |name: &str| FLAGS.contains(&name) || IGNORED_FLAGS.split(' ').any(|ignored| ignored == name);
    records.flag_names.iter().filter(|name| !is_known(name)).cloned().collect()
}

/// The records that llvm-mc assembles. Those marked `NonParsable` are second encodings that only its decoder knows.
fn encodable(records: &Records) -> impl Iterator<Item = &Record> {
    records.of_class("InstSI").filter(|record| {
        record.has("Inst")
            && !record.has("isPseudo")
            && !record.has("isCodeGenOnly")
            && record.text("AsmVariantName") != "NonParsable"
    })
}

pub(super) fn instructions(records: &Records) -> Result<Vec<Instruction>> {
    // A record with no pseudo-instruction, such as a DPP8 form, has the opcode of its namesakes.
    let mut namesakes = FxHashMap::default();
    for record in encodable(records) {
        if let Some(opcode) = names::opcode(record) {
            namesakes.entry(names::split_syntax(record).0).or_insert(opcode);
        }
    }
    let mut operands = Operands::new(records);
    let mut conditions = FxHashMap::default();
    let mut folded: BTreeMap<Instruction, Vec<BTreeSet<u16>>> = BTreeMap::new();
    for record in encodable(records) {
        let (mnemonic, suffix, syntax) = names::split_syntax(record);
        if mnemonic.is_empty() {
            return Err(records.error(record, "it has no mnemonic"));
        }
        let opcode = names::opcode(record).unwrap_or_else(|| namesakes.get(&mnemonic).unwrap_or(&mnemonic).clone());
        let (names, mut operands) = operands.describe(record)?;
        let (layout, bits) = layout::layout(records, record, &names)?;
        let traits = traits(records, record)?;
        let suffix = if syntax.starts_with('$') { printed_suffix(record, &traits) } else { &suffix };
        if !conditions.contains_key(record.text("Predicates")) {
            conditions.insert(record.text("Predicates"), processors::condition(records, record)?);
        }
        let condition = conditions[record.text("Predicates")].clone();
        // LLVM prints a second space before the operands of some image instructions.
        let suffix = if syntax.starts_with("  ") && !syntax.trim().is_empty() { " " } else { suffix };
        let syntax = format!("{suffix} {}", syntax.trim()).trim_end().to_owned();
        let widths: Vec<_> = operands.iter_mut().map(take_width).collect();
        let traits = Vec::from_iter(traits).join(" ");
        let row = Instruction { opcode, mnemonic, condition, bits, layout, syntax, traits, operands };
        let sets = folded.entry(row).or_insert_with(|| vec![BTreeSet::new(); widths.len()]);
        sets.iter_mut().zip(widths).for_each(|(set, width)| set.extend(width));
    }
    let unfold = |(mut row, sets): (Instruction, Vec<BTreeSet<u16>>)| {
        for (operand, set) in row.operands.iter_mut().zip(sets) {
            *operand = operand.replace('#', &set.iter().map(u16::to_string).collect::<Vec<_>>().join("/"));
        }
        row
    };
    Ok(folded.into_iter().map(unfold).collect())
}

/// Replaces the width of an operand that is whole vector registers by `#`, and returns it.
fn take_width(operand: &mut String) -> Option<u16> {
    let class = operand.find(": ")? + 2;
    let start = class + operand[class..].find(|letter| !matches!(letter, 'v' | 'a'))?;
    let end = operand[start..].find(' ').map_or(operand.len(), |length| start + length);
    let width = operand[start..end].parse().ok().filter(|&width| width >= 32)?;
    operand.replace_range(start..end, "#");
    Some(width)
}

/// LLVM prints a suffix with a vector result that directly follows the mnemonic, if there is another form.
fn printed_suffix(record: &Record, traits: &BTreeSet<String>) -> &'static str {
    let has = |name: &str| traits.contains(name);
    match () {
        () if has("vop3") && has("dpp") => "_e64_dpp",
        () if has("dpp") => "_dpp",
        () if has("sdwa") => "_sdwa",
        () if record.has("IsSingle") => "",
        () if has("vop3") => "_e64",
        () if has("vop1") || has("vop2") => "_e32",
        () if has("vintrp") && !record.text("DecoderNamespace").starts_with("GFX6") => "_e32",
        () => "",
    }
}

fn traits(records: &Records, record: &Record) -> Result<BTreeSet<String>> {
    let bits = record.text("TSFlags").trim_matches(['{', '}', ' ']).split(", ");
    let flags = records.flag_names.iter().zip(bits).filter(|(name, bit)| *bit == "1" && FLAGS.contains(&name.as_str()));
    let mut names: Vec<_> = flags.map(|(name, _)| name.as_str()).collect();
    names.extend(FIELDS.iter().filter(|field| record.has(field)));
    if record.has("BaseOpcode") {
        let base = records.get(record.text("BaseOpcode"), record)?;
        names.extend(IMAGE_FIELDS.iter().filter(|field| base.has(field)));
    }
    let mut traits: BTreeSet<_> =
        names.iter().map(|name| name.to_snake_case().trim_start_matches("is_").to_owned()).collect();
    if record.text("Constraints").contains("@earlyclobber") {
        traits.insert("early_clobber".into());
    }
    for (field, prefix) in [("Defs", "def"), ("Uses", "use"), ("SchedRW", "pipe")] {
        let name = |word: &str| format!("{prefix}:{}", word.trim_start_matches("Write").to_lowercase());
        traits.extend(record.words(field).map(name));
    }
    Ok(traits)
}

/// What only the pseudo-instructions and the image operations know.
pub(super) fn opcodes(records: &Records, instructions: &[Instruction]) -> Vec<OpcodeRow> {
    let names: BTreeSet<_> = instructions.iter().flat_map(|row| row.opcode.split(" :: ")).collect();
    let mut rows: BTreeMap<_, _> =
        names.into_iter().map(|name| (name, OpcodeRow { name: name.into(), commuted: None, image: None })).collect();
    let mut reversed = Vec::new();
    for pseudo in records.of_class("InstSI").filter(|record| record.has("isPseudo")) {
        let Some(name) = names::opcode(pseudo) else { continue };
        let other = if pseudo.has("RevOp") { names::strip_variants(pseudo.text("RevOp")) } else { name.clone() };
        if other != name {
            reversed.extend([(other.clone(), name.clone()), (name, other)]);
        } else if let Some(row) = rows.get_mut(name.as_str()).filter(|_| pseudo.has("isCommutable")) {
            row.commuted = Some(name);
        }
    }
    for (name, other) in reversed {
        let exists = rows.contains_key(other.as_str());
        if let Some(row) = rows.get_mut(name.as_str()) {
            row.commuted = exists.then_some(other);
        }
    }
    for base in records.of_class("MIMGBaseOpcode").filter(|base| !base.has("BVH")) {
        if let Some(row) = rows.get_mut(names::strip_variants(&base.name).as_str()) {
            row.image = Some(ImageRow {
                extra: base.words("NumExtraArgs").fold(0, |value, bit| value << 1 | u8::from(bit == "1")),
                gradients: base.has("Gradients"),
                g16: base.has("G16"),
                coordinates: base.has("Coordinates"),
                lod: base.has("LodOrClampOrMip"),
            });
        }
    }
    rows.into_values().collect()
}

/// Other spellings of mnemonics: the alias, the mnemonic and the condition.
pub(super) fn aliases(records: &Records) -> Result<BTreeSet<AliasRow>> {
    let mut rows = BTreeSet::new();
    for record in records.of_class("MnemonicAlias").chain(records.of_class("InstAlias")) {
        let bare = |field| names::split_suffix(record.text(field)).0.to_owned();
        let (alias, mnemonic) = match record.words("ResultInst").next() {
            Some(result) => (names::split_syntax(record).0, names::split_syntax(records.get(result, record)?).0),
            None => (bare("FromMnemonic"), bare("ToMnemonic")),
        };
        // Most aliases are only LLVM's own name for a form.
        if names::strip_variants(&alias) != names::strip_variants(&mnemonic) {
            rows.insert(AliasRow(alias.to_lowercase(), mnemonic, processors::condition(records, record)?));
        }
    }
    Ok(rows)
}
