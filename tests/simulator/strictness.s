== undefined bits go where they have an effect, and no further
on gfx900 gfx1100
v_mov_b32 v1, v9                            // v1 = ????????
v_and_b32 v2, 0xff00, v1                    // v2 = 0000??00
v_lshrrev_b32 v3, 16, v2                    // v3 = 00000000
v_lshl_or_b32 v4, v1, 16, 5                 // v4 = ????0005
v_mul_lo_u32 v5, v4, 3                      // v5 = ????000f
v_mov_b32 v8, 7
v_lshlrev_b64 v[6:7], 1, v[8:9]             // v6 = 0000000e, v7 = ????????
s_and_b32 s4, s20, 0                        // s4 = 00000000, scc = 00000000
s_or_b32 s4, s20, 1                         // s4 = ????????, scc = 00000001
s_cselect_b32 s5, 3, s20                    // s5 = 00000003
s_cmp_eq_u32 s20, 12345
s_cbranch_scc1 0                            // error: an undefined value decides the branch

== a spill carries them along
on gfx1100 scratch=8 items=2
v_and_b32 v1, 0xff, v9
scratch_store_b32 off, v1, off offset:4
scratch_load_b32 v2, off, off offset:4      // v2 = 000000??
scratch_load_b32 v3, off, off               // v3 = ????????
s_and_b32 s4, s20, 0xf0
v_writelane_b32 v4, s4, 31
v_readlane_b32 s5, v4, 31                   // s5 = 000000?0

== an undefined condition may be computed, but may not switch lanes off
on gfx1100 items=2
s_mov_b32 exec_lo, 1
v_mov_b32 v1, 0
s_mov_b32 exec_lo, 3
v_cmp_eq_u32 vcc_lo, 0, v1
v_cndmask_b32 v2, 4, 5, vcc_lo              // v2 = 00000005 0000000?
s_and_saveexec_b32 s4, vcc_lo               // error: lane 1: an undefined value decides

== an undefined address
on gfx1100 lds=16
ds_load_b32 v1, v2                          // error: the address is undefined

== undefined bytes in a buffer are a warning
on gfx1100
s_load_b64 s[4:5], s[0:1], 0
s_waitcnt lgkmcnt(0)
v_lshlrev_b32 v1, 8, v9
global_store_b8 v0, v1, s[4:5]
global_store_b16 v0, v1, s[4:5] offset:8    // warning: undefined bytes to argument 0, first at offset 8

== the end of a buffer
on gfx1100 items=4
s_load_b64 s[4:5], s[0:1], 0
s_waitcnt lgkmcnt(0)
v_lshlrev_b32 v0, 2, v0
global_load_b32 v1, v0, s[4:5] offset:384   // v1 = 00000060 00000061 00000062 00000063
global_load_b64 v[2:3], v0, s[4:5] offset:384 // error: lane 3: 8 bytes at offset 396 are outside argument 0, which has 400

== a lost carry
on gfx1100
s_load_b64 s[4:5], s[0:1], 0
s_waitcnt lgkmcnt(0)
s_add_u32 s4, s4, 256
s_load_b32 s6, s[4:5], 0                    // error: are outside argument 0

== an aligned scalar load may run over the end, and no other
on gfx1100
s_load_b64 s[4:5], s[0:1], 0
s_waitcnt lgkmcnt(0)
s_load_b256 s[8:15], s[4:5], 384            // warning: at offset 400 are outside argument 0

== an unaligned one
on gfx1100
s_load_b64 s[4:5], s[0:1], 0
s_waitcnt lgkmcnt(0)
s_load_b64 s[8:9], s[4:5], 396              // error: at offset 400 are outside argument 0

== the arguments are read-only
on gfx1100
global_store_b32 v0, v0, s[0:1]             // error: the kernarg segment is read-only

== m0 limits the LDS before GFX9
on gfx600 gfx803 lds=16
s_mov_b32 m0, -1                            // needed: m0, which limits LDS addresses, is undefined
ds_write_b32 v0, v0 offset:12
s_mov_b32 m0, 8
ds_write_b32 v0, v0 offset:8                // error: past the limit of 8 in m0

== and accesses must be aligned
on gfx700 lds=16
s_mov_b32 m0, -1
ds_read_b64 v[2:3], v0 offset:4             // error: not a multiple of 8

== the end of the LDS
on gfx900 gfx1200 lds=16
ds_read_b64 v[2:3], v0 offset:4
ds_read_b32 v1, v0 offset:16                // error: outside the 16 of LDS

== the end of private memory
on gfx942 gfx1100 scratch=8
scratch_load_dword v1, v0, off offset:8     // error: outside the 8 of private memory

== flat_scratch must be set up
on gfx900 gfx1030 scratch=8
scratch_load_dword v1, v0, off              // error: flat_scratch is undefined

== the wave's offset must be added to the scratch descriptor
on gfx803 scratch=8 descriptor=1 items=2
buffer_store_dword v0, off, s[0:3], s6 offset:4
buffer_load_dword v1, off, s[0:3], s6 offset:4 // v1 = 00000000 00000001
buffer_load_dword v2, off, s[0:3], 0        // error: belongs to another wave or lane

== vector registers beyond the descriptor
on gfx900 gfx1100 vgprs=8
v_mov_b32 v7, 0
v_mov_b32 v8, 0                             // error: v8 lies beyond the 8 VGPRs

== scalar ones, which vcc shares before GFX10
on gfx803 sgprs=14
s_mov_b32 s15, 0
s_mov_b64 vcc, 0                            // error: exceed the 16

== an endless loop
on gfx1100
s_branch -1                                 // error: the step limit of 30000

== a wave may spin until another one sets a flag
on gfx1100 lds=4 items=64
v_mov_b32 v1, 0
ds_store_b32 v1, v1
s_waitcnt lgkmcnt(0)
s_barrier
v_readfirstlane_b32 s4, v0
ds_max_u32 v1, v0
s_sleep 1
ds_load_b32 v2, v1                          // v2 = 0000003f
s_waitcnt lgkmcnt(0)
v_cmp_eq_u32 vcc_lo, 63, v2
s_cbranch_vccz -6

== what is not simulated is refused by name
on gfx1100
v_mullit_f32 v0, v1, v2, v3                 // error: v_mullit_f32 is not simulated

== a trap
on gfx900
s_trap 2                                    // error: the kernel trapped

== a wide multiply-add that overwrites its source
on gfx1100
v_mad_u64_u32 v[0:1], null, v1, v2, 0       // error: must not overlap

== a shift count in the last register
on gfx90a vgprs=8
v_lshlrev_b64 v[0:1], v7, v[2:3]            // error: the last VGPR

== the branch offset 0x3f
on gfx1010
s_branch 0x3f                               // error: mishandles a branch offset
