== a 16-bit result clears the high half on GFX8, and on GFX9 unless the instruction is new there
on gfx803 gfx900
v_mov_b32 v1, -1
v_add_f16 v1, 1.0, v0                       // v1 = 00003c00

== GFX9's own
on gfx900
v_mov_b32 v1, -1
v_fma_f16 v1, 1.0, 2.0, 0                   // v1 = ffff4000
v_mad_u16 v1, 2, 3, 1 op_sel:[0,0,0,1]      // v1 = 00074000
v_fma_legacy_f16 v1, 1.0, 4.0, 0            // v1 = 00004400

== from GFX10 on it is kept
on gfx1010 gfx1100
v_mov_b32 v1, -1
v_cvt_f16_f32 v1, 1.0                       // v1 = ffff3c00

== halves as registers
on gfx1100 gfx1200
v_mov_b32 v1, 0x40003c00
v_add_f16 v1.l, v1.h, v1.h                  // v1 = 40004400
v_mov_b16 v1.h, 7                           // v1 = 00074400

== SDWA
on gfx803 gfx900 gfx1030
v_mov_b32 v1, 0x80ff0201
v_mov_b32 v2, 0x11111111
v_mov_b32_sdwa v3, sext(v1) src0_sel:BYTE_3 // v3 = ffffff80
v_mov_b32_sdwa v2, v1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1 // v2 = 11021111
v_mov_b32_sdwa v2, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3 // v2 = ffff8000
v_or_b32_sdwa v2, v1, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_0 src1_sel:BYTE_1 // v2 = 00030000

== packed and mixed
on gfx906 gfx1030 gfx1100
v_mov_b32 v1, 0x40003c00
v_pk_add_f16 v2, v1, v1 op_sel:[1,0] neg_hi:[0,1] // v2 = 00004200
v_pk_mul_f16 v2, v1, 2.0 op_sel_hi:[1,0]    // v2 = 44004000
v_pk_sub_u16 v2, 1, v1 clamp                // v2 = 00000000
v_fma_mix_f32 v2, v1, 4.0, -v1 op_sel:[1,0,0] op_sel_hi:[1,0,1] // v2 = 40e00000
v_fma_mixhi_f16 v2, 2.0, 2.0, 1.0           // v2 = 45000000
v_dot2_f32_f16 v2, v1, v1, 1.0              // v2 = 40c00000
v_mov_b32 v3, 0xff020304
v_dot4_u32_u8 v2, v3, v3, 1                 // v2 = 0000fe1f

== the signs of a mixed dot product
on gfx1100
v_mov_b32 v3, 0xff000002
v_dot4_i32_iu8 v2, v3, v3, 0 neg_lo:[1,0,0] // v2 = ffffff05

== both halves of a dual instruction read before either writes
on gfx1100 gfx1200
v_dual_mov_b32 v1, 1 :: v_dual_mov_b32 v2, 2
v_dual_mov_b32 v1, v2 :: v_dual_add_nc_u32 v2, 8, v1 // v1 = 00000002, v2 = 00000009

== a literal in a 64-bit operand
on gfx900 gfx1100
s_mov_b64 s[4:5], 0xffffff9c                // s4 = ffffff9c, s5 = 00000000
s_ashr_i64 s[4:5], 0xffffff9c, 0            // s4 = ffffff9c, s5 = ffffffff, scc = 00000001
v_cvt_f32_f64 v1, 0x40080000                // v1 = 40400000

== rounding modes
on gfx1030
v_mov_b32 v1, 0x33000000
v_add_f32 v2, 1.0, v1                       // v2 = 3f800000
s_round_mode 1
v_add_f32 v2, 1.0, v1                       // v2 = 3f800001
s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 15
v_sub_f32 v2, 1.0, v1                       // v2 = 3f7fffff
v_cvt_f32_u32 v2, -1                        // v2 = 4f7fffff
v_cvt_f16_f32 v2, v2                        // v2 = 4f7f7bff

== denormals
on gfx1010
v_mul_f32 v1, 1.0, 2                        // v1 = 00000002
v_mad_f32 v1, 1.0, 2, 0                     // v1 = 00000000
v_log_f32 v1, 2                             // v1 = ff800000
s_denorm_mode 12
v_mul_f32 v1, -1.0, 2                       // v1 = 80000000
v_mul_f16 v1, 1.0, 2                        // v1 = 80000002

== the output modifier needs IEEE mode off and denormals flushed
on gfx1030 ieee=0
v_add_f32 v1, 1.0, 1.0 mul:4                // v1 = 40000000
s_denorm_mode 0
v_add_f32 v1, 1.0, 1.0 mul:4                // v1 = 41000000
v_add_f32 v1, 0.5, 1.0 clamp div:2          // v1 = 3f400000
v_add_f32 v1, 0x7fc00000, 1.0 clamp         // v1 = 00000000

== a signalling NaN wins in IEEE mode
on gfx900 gfx1100
v_max_f32 v1, 0x7f800001, v0                // v1 = 7fc00001
v_max_f32 v1, 0x7fc00000, v0                // v1 = 00000000
v_min_f32 v1, 0x80000000, v0                // v1 = 80000000

== and loses on GFX12
on gfx1200
v_max_num_f32 v1, 0x7f800001, v0            // v1 = 00000000
v_maximum_f32 v1, 0x7f800001, v0            // v1 = 7fc00001
s_mov_b32 s4, 0x40400000
v_s_rcp_f32 s5, -s4                         // s5 = beaaaaab
s_fmaak_f32 s6, s4, s4, 0x3f800000          // s6 = 41200000

== conversions saturate, and a fraction stays below one
on gfx900
v_cvt_i32_f32 v1, 0x7f000000                // v1 = 7fffffff
v_cvt_u32_f32 v1, -1.0                      // v1 = 00000000
v_cvt_i32_f32 v1, 0x7fc00000                // v1 = 00000000
v_fract_f32 v1, 0xa0000000                  // v1 = 3f7fffff
v_mov_b32 v2, 0x3f803fff
v_cvt_pkrtz_f16_f32 v1, v2, -2.0            // v1 = c0003c01
v_cvt_pknorm_i16_f32 v1, -2.0, 0.5          // v1 = 40008001
v_frexp_exp_i32_f32 v1, 1                   // v1 = ffffff6c
v_frexp_mant_f32 v1, 0xff800000             // v1 = ff800000

== sine and cosine count turns
on gfx900
v_sin_f32 v1, 0x3e800000                    // v1 = 3f800000
v_cos_f32 v1, 0x447a2000                    // v1 = bf800000
v_sin_f32 v1, 0x80000000                    // v1 = 80000000

== and only 256 of them before GFX9
on gfx803
v_cos_f32 v1, 0x447a2000                    // v1 = 3f800000

== approximations may be nudged up
on gfx900 nudge=up
v_rcp_f32 v1, 1.0                           // v1 = 3f800001
v_rcp_f32 v1, 0                             // v1 = 7f800000

== and down
on gfx900 nudge=down
v_rcp_iflag_f32 v1, 1.0                     // v1 = 3f7fffff

== those of f64 have 24 bits
on gfx900
v_rcp_f64 v[2:3], 0x40080000                // v2 = 60000000, v3 = 3fd55555
v_trig_preop_f64 v[2:3], 1.0, 0             // v2 = 6dc9c882, v3 = 3fe45f30

== scalar flags
on gfx900 gfx1100
s_add_i32 s4, 0x7fffffff, 1                 // s4 = 80000000, scc = 00000001
s_add_u32 s4, 0x7fffffff, 1                 // s4 = 80000000, scc = 00000000
s_sub_u32 s4, 0, 1                          // s4 = ffffffff, scc = 00000001
s_subb_u32 s4, 5, 4                         // s4 = 00000000, scc = 00000000
s_movk_i32 s4, 0x8000                       // s4 = ffff8000
s_cmpk_lt_u32 s4, 0x9000                    // scc = 00000000
s_cmpk_lt_i32 s4, 0x9000                    // scc = 00000001
s_bfe_i32 s5, s4, 0x4000c                   // s5 = fffffff8, scc = 00000001
s_flbit_i32 s5, s4                          // s5 = 00000011
s_wqm_b32 s5, 0x120                         // s5 = 00000ff0, scc = 00000001

== registers by index
on gfx803 gfx1100
v_mov_b32 v5, 9
s_mov_b32 m0, 3
v_movrels_b32 v1, v2                        // v1 = 00000009
v_movreld_b32 v4, v0                        // v7 = 00000000
s_mov_b32 m0, 14
v_movrels_b32 v1, v2                        // error: v16 lies beyond

== GFX9's way
on gfx900
v_mov_b32 v5, 9
s_mov_b32 s4, 3
s_set_gpr_idx_on s4, gpr_idx(SRC0)
v_mov_b32 v1, v2                            // v1 = 00000009
s_set_gpr_idx_off
v_mov_b32 v1, v0                            // v1 = 00000000

== a buffer's range check is by the dword
on gfx803 gfx900
s_load_dwordx2 s[4:5], s[0:1], 0
s_mov_b32 s6, 24
s_mov_b32 s7, 0x20000
s_waitcnt lgkmcnt(0)
buffer_load_dwordx4 v[4:7], off, s[4:7], 0 offset:16 // v4 = 00000004, v5 = 00000005, v6 = 00000000, v7 = 00000000
s_buffer_load_dwordx2 s[8:9], s[4:7], 20    // s8 = 00000005, s9 = 00000000

== a d16 load keeps the other half only with ECC off
on gfx900 gfx90a:sramecc- lds=4
ds_write_b32 v0, v0
v_mov_b32 v1, -1
ds_read_u8_d16_hi v1, v0                    // v1 = 0000ffff

== with ECC unknown
on gfx90a lds=4
ds_write_b32 v0, v0
v_mov_b32 v1, -1
ds_read_u8_d16_hi v1, v0                    // v1 = 0000????
