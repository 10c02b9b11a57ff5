== scalar registers that memory has yet to read
on gfx1010
global_load_dword v0, v1, s[0:1]
s_waitcnt_depctr 0xff83                     // vmem-sgpr-overwrite
s_mov_b32 s1, 0
global_load_dword v2, v1, s[0:1]
v_mov_b32 v3, 0
s_mov_b32 s1, 0
s_load_dword s4, s[0:1], 0
s_mov_b32 null, 0                           // smem-sgpr-overwrite
v_readfirstlane_b32 s0, v3

== v_cmpx
on gfx1010
s_mov_b32 s0, exec_lo
s_waitcnt_depctr 0xff9e                     // cmpx-exec-overwrite
v_cmpx_eq_u32 v0, v1
v_nop
v_mov_b32 v3, v3                            // cmpx-permlane
v_permlane16_b32 v2, v3, s0, s1

== LDS and vector memory around a branch
on gfx1010
ds_read_b32 v0, v1
global_load_dword v2, v[4:5], off
s_cbranch_scc0 1
s_waitcnt_vscnt null, 0                     // vmem-branch-lds
ds_read_b32 v0, v1
s_branch 0
s_waitcnt_vscnt null, 0                     // lds-branch-vmem
global_load_dword v2, v[4:5], off

== a long image instruction
on gfx1010
image_sample_d v[0:3], [v4, v6, v8, v10, v12, v14], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
s_nop 0                                     // long-image-buffer
buffer_load_ushort v5, off, s[0:3], 0 offset:2

== a float atomic and the mode
on gfx1010 gfx1030
global_atomic_fmin v[0:1], v2, off
s_nop 2                                     // float-atomic-denorm-mode
s_denorm_mode 0

== a transcendental result
on gfx1100 gfx1100/64
v_rcp_f32 v0, v1
v_mov_b32 v2, 0
v_mov_b32 v2, 0
v_mov_b32 v2, 0
v_mov_b32 v2, 0
v_mov_b32 v2, 0
s_waitcnt_depctr depctr_va_vdst(0)          // trans-use
v_fmac_f32 v0, v1, v2
v_rcp_f32 v3, v1
v_rcp_f32 v4, v1
v_rcp_f32 v5, v1
v_mov_b32 v2, v3
ds_store_b32 v1, v2
v_mov_b32 v2, v5

== two sources from either side of a change of exec
on gfx1100/64 gfx1150/64
v_mov_b32 v0, 0
s_mov_b64 exec, s[0:1]
v_mov_b32 v1, 0
v_add_f32 v2, v0, v3
s_waitcnt_depctr depctr_va_vdst(0)          // partial-forwarding
v_add_f32 v2, v0, v1

== a lane mask that is overwritten
on gfx1100/64
v_cndmask_b32 v0, v1, v2, s[2:3]
s_mov_b32 s3, 0
s_waitcnt_depctr depctr_sa_sdst(0)          // mask-overwrite-salu
s_mov_b32 s4, s3
v_readfirstlane_b32 s2, v0
s_waitcnt_depctr depctr_va_sdst(0)          // mask-overwrite-valu
v_mov_b32 v0, s2
v_add_co_ci_u32 v0, vcc, v1, v2, vcc
v_cmp_eq_u32 vcc, v0, v1
s_waitcnt_depctr depctr_va_vcc(0)           // mask-overwrite-vcc
v_cndmask_b32 v0, v1, v2, vcc

== neither happens in wave32
on gfx1100
v_cndmask_b32 v0, v1, v2, s2
s_mov_b32 s2, 0
s_mov_b32 exec_lo, s2
v_mov_b32 v1, 0
v_add_f32 v2, v0, v1

== scalar pairs that the vector unit has read
on gfx1200 gfx1200/64
v_mov_b32 v0, s1
s_mov_b32 s2, 1
s_mov_b32 s0, s2
s_wait_alu depctr_sa_sdst(0)                // sgpr-read-salu
s_mov_b32 s2, s0
v_readfirstlane_b32 s0, v0
s_wait_alu depctr_va_sdst(0)                // sgpr-read-valu
v_mov_b32 v0, s0
s_mov_b32 s0, 0
s_load_b32 s4, s[6:7], 0
v_mov_b32 v0, s0

== a carry that is read and written at once
on gfx1200
v_add_co_ci_u32 v0, vcc_lo, v1, v2, vcc_lo
s_wait_alu depctr_va_vcc(0)                 // sgpr-read-vcc
v_add_co_ci_u32 v0, vcc_lo, v1, v2, vcc_lo

== a parameter load over a register that memory has yet to read
on gfx1100
global_store_b32 v0, v1, s[0:1]
s_waitcnt_depctr depctr_vm_vsrc(0)          // vmem-parameter-load
lds_param_load v1, attr0.x wait_vdst:0
