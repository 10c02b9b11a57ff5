//! Finds the one name that an instruction's records share across generations and forms.

use super::records::Record;

/// Parts of a pseudo-instruction's name that speak of its form, its addressing or LLVM's own bookkeeping.
const VARIANT_PARTS: [&str; 36] = [
    "e32", "e64", "e96", "dpp", "dpp8", "sdwa", "t16", "fake16", "nosdst", "opsel", "vop3", "pseudo", "twoaddr", "w32",
    "w64", "vgprcd", "agpr", "16bank", "saddr", "offen", "idxen", "bothen", "addr64", "offset", "vbuffer", "tfe",
    "imm", "sgpr", "opt", "st", "svs", "nortn", "a16", "d2", "row", "done",
];

/// `V_ADD_F16_t16_e64_dpp` gives `v_add_f16`.
pub(super) fn strip_variants(pseudo: &str) -> String {
    let name = pseudo.split(' ').next().unwrap_or_default().to_lowercase().replace("__tfe", "_").replace("_op_sel", "");
    let mut parts: Vec<_> = name.split('_').collect();
    if let Some(formats) = parts.iter().position(|&part| part == "f8f6f4") {
        parts.truncate(formats + 1);
    }
    // `s_ttracedata_imm` and `ds_add_rtn_u32` are instructions of their own.
    let is_scalar_alu = pseudo.starts_with("s_");
    let is_variant = |part: &str| match part {
        "rtn" => !name.starts_with("ds_"),
        "lds" => name.starts_with("buffer_load"),
        _ => VARIANT_PARTS.contains(&part) || part.starts_with("gfx"),
    };
    parts.retain(|part| is_scalar_alu || !is_variant(part));
    parts.join("_")
}

/// The opcode of a record that names its pseudo-instruction or its image operation.
pub(super) fn opcode(record: &Record) -> Option<String> {
    let pseudo = ["BaseOpcode", "PseudoInstr"].iter().map(|field| record.text(field)).find(|name| !name.is_empty())?;
    Some(match pseudo.strip_prefix("V_DUAL_").and_then(|pair| pair.split_once("_X_")) {
        Some((x, y)) => format!("v_{} :: v_{}", strip_variants(x), strip_variants(y)),
        None => strip_variants(pseudo),
    })
}

/// Splits `v_cmp_lt_f32_e32` into the mnemonic and the suffix that names the form.
pub(super) fn split_suffix(word: &str) -> (&str, &str) {
    let suffixes = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];
    suffixes.iter().find_map(|suffix| Some((word.strip_suffix(suffix)?, *suffix))).unwrap_or((word, ""))
}

/// The mnemonic and the suffix at the start of an `AsmString`, and the rest.
pub(super) fn split_syntax(record: &Record) -> (String, String, String) {
    let text = record.text("AsmString").replace(['{', '}'], "");
    let (word, rest) = text.split_at(text.find([' ', '$']).unwrap_or(text.len()));
    let (mnemonic, suffix) = split_suffix(word);
    (mnemonic.into(), suffix.into(), rest.into())
}
