== a hardware register is written, then read or written
on gfx803 gfx900
s_setreg_b32 hwreg(1, 0, 4), s0
s_nop 1                                     // setreg-getreg
s_getreg_b32 s1, hwreg(1)
s_setreg_b32 hwreg(1, 0, 4), s0
s_getreg_b32 s1, hwreg(2)
s_nop 0                                     // setreg-setreg
s_setreg_imm32_b32 hwreg(1, 4, 2), 3

== the first generations need one state between two writes
on gfx600 gfx700
s_setreg_b32 hwreg(1, 0, 4), s0
s_nop 0                                     // setreg-setreg-gcn1
s_setreg_b32 hwreg(1, 4, 4), s0

== scalar results of the vector unit
on gfx600 gfx900
v_cmp_eq_u32 vcc, v0, v1
s_nop 4                                     // valu-zero-flag
v_mov_b32 v0, src_vccz
v_readfirstlane_b32 s4, v0
v_readlane_b32 s5, v1, s3
s_nop 2                                     // valu-lane-select
v_readlane_b32 s6, v1, s4
v_div_scale_f32 v0, vcc, v1, v2, v1
s_nop 0
s_nop 2                                     // valu-div-fmas
v_div_fmas_f32 v0, v1, v2, v3

== a descriptor that the vector unit wrote
on gfx803 gfx900
v_readfirstlane_b32 s7, v0
s_nop 4                                     // valu-sgpr-vmem
buffer_load_dword v1, off, s[4:7], 0

== scalar memory on GFX6
on gfx600
v_readfirstlane_b32 s1, v0
s_nop 3                                     // valu-sgpr-smem
s_load_dword s2, s[0:1], 0
s_mov_b32 s7, 0
s_nop 3                                     // salu-descriptor-smem
s_buffer_load_dword s3, s[4:7], 0

== the data of a wide store
on gfx700 gfx900
buffer_store_dwordx4 v[0:3], off, s[4:7], 0
s_nop 0                                     // wide-store-data
v_mov_b32 v3, 0
buffer_store_dwordx4 v[0:3], off, s[4:7], s8
v_mov_b32 v3, 0
buffer_store_dwordx2 v[0:1], off, s[4:7], 0
v_mov_b32 v1, 0

== m0
on gfx900
s_mov_b32 m0, 0
s_nop 0                                     // m0-message
s_sendmsg 1
s_mov_b32 m0, 1
s_nop 0                                     // m0-index
s_movrels_b32 s0, s1

== DPP
on gfx803 gfx900
v_mov_b32 v200, 1
s_nop 1                                     // dpp-source
v_add_f32 v1, v200, v2 row_shr:1
v_cmpx_eq_u32 vcc, v0, v3
s_nop 4                                     // dpp-exec
v_mov_b32 v1, v2 row_mirror

== RDNA checks all of that itself
on gfx1030
v_readfirstlane_b32 s7, v0
buffer_store_dwordx4 v[0:3], off, s[4:7], 0
v_mov_b32 v2, 1
v_mov_b32 v1, v2 row_mirror

== runs of scalar loads that a page fault may replay
on gfx900 gfx1010:xnack+
s_load_dword s4, s[0:1], 0
s_load_dword s5, s[2:3], 0
s_nop 0                                     // smem-replay-source
s_load_dword s0, s[2:3], 0
s_nop 0                                     // smem-replay-after-load
s_load_dword s8, s[8:9], 0
s_nop 0                                     // smem-replay-own-source
s_load_dword s6, s[2:3], 0

== the same for vector memory
on gfx900
global_load_dword v4, v[0:1], off
s_nop 0                                     // vmem-replay-source
global_load_dword v0, v[2:3], off
s_nop 0                                     // vmem-replay-after-load
global_store_dword v[2:3], v5, off
global_load_dword v8, v[8:9], off
s_nop 0                                     // vmem-replay-own-source
global_load_dword v6, v[2:3], off

== nothing is replayed with xnack off
on gfx900:xnack-
global_load_dword v4, v[0:1], off
global_load_dword v0, v[2:3], off

== vccz and scalar loads
on gfx600 gfx700
s_load_dword s4, s[0:1], 0
v_cmp_eq_u32 vcc, v0, v1
s_waitcnt lgkmcnt(0)                        // vccz-scalar-load
s_mov_b64 vcc, vcc                          // vccz-after-scalar-load
s_cbranch_vccz 1

== vccz and half of vcc
on gfx900
s_mov_b32 vcc_lo, 0
s_mov_b64 vcc, vcc                          // vccz-partial-write
s_cbranch_vccnz 1
