//! Copied into a scratch checkout as an example of `opsmith-isa`, to show that it works with another release.

use opsmith_isa::{asm, dis};

fn main() {
    for (target, text, words) in [
        ("gfx600", "\tv_mad_f32 v0, -v1, s2, 1.0\n\ts_endpgm\n", &[0xd282_0000_u32, 0x23c8_0501, 0xbf81_0000][..]),
        ("gfx900", "\tglobal_load_dword v1, v2, s[4:5] offset:-8\n", &[0xdc50_9ff8, 0x0104_0002]),
        ("gfx1100", "\tv_add_f32_e32 v1, 0x40490fdb, v2\n\ts_waitcnt vmcnt(0)\n", &[0x0602_04ff, 0x4049_0fdb, 0xbf89_03f7]),
        ("gfx1200", "\ts_load_b64 s[0:1], s[2:3], 0x10\n", &[0xf400_2001, 0xf800_0010]),
    ] {
        let target: opsmith_isa::Target = target.parse().unwrap();
        let mut options = asm::Options::from(target);
        options.raw = true;
        let code = asm::assemble(text, &options).unwrap().bytes;
        assert_eq!(code, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), "{text}");
        assert_eq!(dis::disassemble_raw(&code, target, &Default::default()), text);
    }
}
