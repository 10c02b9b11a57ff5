== scalar loads finish in any order: after A then B, using A needs the counter at 0
on gfx600 gfx900 gfx1030 gfx1100
s_load_dword s4, s[0:1], 0
s_load_dword s5, s[0:1], 0
s_waitcnt lgkmcnt(1)
s_waitcnt lgkmcnt(0)                        // needed: `s_waitcnt lgkmcnt(0)` must come first
s_mov_b32 s6, s4

== the same with GFX12's own counter
on gfx1200
s_load_b32 s4, s[0:1], 0
s_load_b32 s5, s[0:1], 0
s_wait_kmcnt 1
s_wait_dscnt 0
s_wait_kmcnt 0                              // needed: s4 is read before
s_mov_b32 s6, s4

== a scalar load must not overwrite another
on gfx1100
s_load_b32 s4, s[0:1], 0
s_load_b32 s4, s[0:1], 4                    // error: s4 is overwritten

== vector loads finish in order, and stores count with them before GFX10
on gfx900:xnack-
s_load_dwordx2 s[4:5], s[0:1], 0
v_mov_b32 v0, 0
s_waitcnt lgkmcnt(0)
global_load_dword v1, v0, s[4:5] offset:4
global_store_dword v0, v0, s[4:5]
global_load_dword v2, v0, s[4:5]
global_load_dword v2, v0, s[4:5] offset:8
s_waitcnt vmcnt(3)                          // needed: `s_waitcnt vmcnt(3)` must come first
v_mov_b32 v3, v1                            // v3 = 00000001
s_waitcnt vmcnt(1)
v_mov_b32 v2, 0                             // error: v2 is overwritten

== from GFX10 on they do not
on gfx1030 gfx1100
s_load_dwordx2 s[4:5], s[0:1], 0
s_waitcnt lgkmcnt(0)
global_load_dword v1, v0, s[4:5]
global_store_dword v0, v0, s[4:5]
s_waitcnt vmcnt(1)
v_mov_b32 v3, v1                            // error: wave 0, lane 0: v1 is read

== GFX12's loads may reach a register out of order
on gfx1200
s_load_b64 s[4:5], s[0:1], 0
s_wait_kmcnt 0
global_load_b32 v1, v0, s[4:5]
s_wait_loadcnt_dscnt 0x3f                   // needed: `s_wait_loadcnt 0` must come first
global_load_b32 v1, v0, s[4:5]

== a later scalar load does not stand for a later LDS read
on gfx1100 lds=16
ds_load_b32 v1, v0
ds_load_b32 v2, v0
s_load_b32 s4, s[0:1], 0
s_waitcnt lgkmcnt(1)
v_mov_b32 v3, v1
v_mov_b32 v3, v2                            // error: v2 is read

== other lanes and the other half are free
on gfx1100 lds=16 items=2
v_mov_b32 v1, 0
v_mov_b32 v2, 0
s_mov_b32 exec_lo, 1
ds_load_b32 v1, v0
ds_load_u16_d16_hi v2, v0
v_cvt_f32_f16 v3, v2
s_mov_b32 exec_lo, 2
v_mov_b32 v1, 5
v_readlane_b32 s4, v1, 0                    // error: v1 is read

== GFX6 reads a store's data late
on gfx600
s_load_dwordx2 s[4:5], s[0:1], 0
s_mov_b32 s6, -1
s_mov_b32 s7, 0xf000
s_waitcnt lgkmcnt(0)
buffer_store_dword v0, off, s[4:7], 0
s_waitcnt expcnt(0)                         // needed: `s_waitcnt expcnt(0)` must come first
v_mov_b32 v0, 1

== an LDS store must finish before the barrier that publishes it
on gfx900 gfx1100/64 lds=512 items=128
v_lshlrev_b32 v1, 2, v0
ds_write_b32 v1, v0
s_waitcnt lgkmcnt(0)                        // needed: passed the barrier without waiting
s_barrier
v_mov_b32 v1, 400
ds_read_b32 v2, v1                          // v2 = 00000064

== the same through GFX12's split barrier
on gfx1200 lds=256 items=64
v_lshlrev_b32 v1, 2, v0
ds_store_b32 v1, v0
s_wait_dscnt 0                              // needed: passed the barrier without waiting
s_barrier_signal -1
s_barrier_wait -1
v_mov_b32 v1, 200
ds_load_b32 v2, v1                          // v2 = 00000032

== a hazard names its fix
on gfx1100
v_rcp_f32 v1, 2.0
s_waitcnt_depctr depctr_va_vdst(0)          // needed: (hazard trans-use): `s_waitcnt_depctr
v_mov_b32 v2, v1                            // v2 = 3f000000

== a hazard around a loop's back edge
on gfx900
s_mov_b32 s5, 0
s_mov_b32 s4, 0
v_readlane_b32 s6, v0, s5                   // error: hazard valu-lane-select
s_add_u32 s4, s4, 1
s_cmp_lt_u32 s4, 2
v_readfirstlane_b32 s5, v0
s_cbranch_scc1 -6
