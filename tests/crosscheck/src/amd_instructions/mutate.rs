//! Changes one thing in a legal line. About half of the results are illegal.

use fastrand::Rng;

#[rustfmt::skip]
const OPERANDS: &[&str] = &[
    "v0", "v127", "v128", "v255", "v256", "v1.l", "v200.h", "v[1:2]", "v[2:3]", "v[255:256]", "v[4:6]", "v[4:7]", "v[8:15]",
    "[v2,v3]", "[v2,v4]", "v[3]", "a1", "a[2:3]", "a[4:7]", "acc5", "s0", "s101", "s103", "s105", "s106", "s[1:2]", "s[2:3]",
    "s[2:5]", "s[4:7]", "s[4:11]", "s[102:103]", "[s4,s5]", "ttmp0", "ttmp13", "ttmp[2:3]", "ttmp[12:15]", "vcc", "vcc_lo",
    "vcc_hi", "[vcc_lo,vcc_hi]", "exec", "exec_lo", "exec_hi", "m0", "null", "scc", "src_vccz", "execz", "flat_scratch",
    "flat_scratch_lo", "xnack_mask", "tba_lo", "tma", "shared_base", "src_private_limit", "src_pops_exiting_wave_id",
    "lds_direct", "off", "0", "1", "64", "65", "-1", "-16", "-17", "0x3c00", "0xffff", "0x10000", "-32769", "0x3f800000",
    "0x3ff00000", "0xffffffff", "0x100000000", "0x3ff0000000000000", "017", "0b101", "0.0", "0.5", "-4.0", "3.0", "0.1", "1e6",
    "1e-9", "1e40", "0.15915494", "lit(1)", "lit(2.0)", "-v1", "|v1|", "-|v1|", "neg(v1)", "abs(s1)", "-s2", "neg(1.0)",
    "|-3.0|", "-|2|", "sext(v1)", "sext(-1)", "-v[2:3]", "|s[2:3]|",
];

#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "noglc", "lds", "tfe", "gds", "offen", "idxen", "addr64", "offset:0",
    "offset:2048", "offset:4095", "offset:4096", "offset:-1", "offset:-4097", "offset:65536", "offset:0x800000", "offset0:256",
    "th:TH_LOAD_NT", "th:TH_STORE_WB", "th:TH_LOAD_BYPASS", "th:TH_ATOMIC_RETURN", "scope:SCOPE_SYS", "scale_offset", "dmask:0x3",
    "dim:2D", "dim:SQ_RSRC_IMG_CUBE", "unorm", "da", "r128", "a16", "d16", "lwe", "clamp", "mul:2", "mul:3", "div:2", "mul:1",
    "op_sel:[1,0]", "op_sel:[0,0,1]", "op_sel:[0,0,0,1]", "op_sel:[2]", "op_sel_hi:[0,1]", "op_sel_hi:[1,0,1]", "neg_lo:[1,0,0]",
    "neg_lo:[0,0,1]", "neg_hi:[0,1,0]", "row_shl:1", "row_shl:0", "row_bcast:15", "wave_ror:1", "row_share:3", "row_newbcast:1",
    "row_mask:0x10", "bound_ctrl:0", "fi:1", "dpp8:[7,6,5,4,3,2,1,8]", "dst_sel:WORD_1", "src1_sel:BYTE_0", "cbsz:2", "blgp:4",
    "high", "done", "compr", "byte_sel:2", "format:22", "format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]", "wait_exp:8",
];

pub(super) fn mutant(line: &str, rng: &mut Rng) -> String {
    let mut words: Vec<String> = line.split(' ').map(str::to_owned).collect();
    // Symbolic operands have spaces of their own, and stay as they are.
    let is_operand = |word: &str| {
        !word.contains('(') && (word.ends_with(',') || word.starts_with(['v', 's', '-', '|']) && !word.contains('_'))
    };
    let operands: Vec<_> =
        (1..words.len()).filter(|&index| is_operand(&words[index]) && !words[index].starts_with('[')).collect();
    match (rng.u8(..10), rng.choice(operands)) {
        (0, _) => {
            words[0] = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"]
                .iter()
                .fold(&*words[0], |word, suffix| word.trim_end_matches(suffix))
                .into()
        }
        (1, _) if words.len() > 1 => _ = words.remove(rng.usize(1..words.len())),
        (2..5, _) | (_, None) => words.push(MODIFIERS[rng.usize(..MODIFIERS.len())].into()),
        (_, Some(index)) => {
            let comma = if words[index].ends_with(',') { "," } else { "" };
            words[index] = format!("{}{comma}", OPERANDS[rng.usize(..OPERANDS.len())]);
        }
    }
    words.join(" ").trim_end_matches(',').into()
}
