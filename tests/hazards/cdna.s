== dot products
on gfx90a gfx942
v_dot4_u32_u8 v0, v1, v2, v3
v_dot4_u32_u8 v0, v4, v5, v0
s_nop 2                                     // dot-read-factor
v_dot4_u32_u8 v6, v0, v5, v7
s_nop 2                                     // dot-read
v_mov_b32 v1, v6
v_dot4_u32_u8 v6, v0, v5, v7
s_nop 2                                     // dot-overwrite
v_mov_b32 v6, 0

== forwarding on CDNA 3
on gfx942 gfx950
v_rcp_f32 v0, v1
v_sqrt_f32 v0, v0
s_nop 0                                     // trans-forwarding
v_mul_f32 v2, v0, v0
v_mov_b32_sdwa v3, v2 dst_sel:WORD_1
s_nop 0                                     // narrow-write-forwarding
v_mov_b32 v4, v3
s_nop 0                                     // valu-vgpr-readlane
v_readfirstlane_b32 s0, v4
s_nop 1                                     // valu-sgpr-valu
v_mov_b32 v5, s0
v_cmpx_eq_u32 vcc, v0, v1
s_nop 3                                     // valu-exec-lane
v_readfirstlane_b32 s1, v1
global_store_dwordx3 v[0:1], v[2:4], off
s_nop 1                                     // wide-store-data-cdna3
v_mov_b32 v2, 0

== lane swaps
on gfx950
v_mov_b32 v0, 0
s_nop 1                                     // valu-permlane-swap
v_permlane16_swap_b32 v0, v1
v_cmpx_eq_u32 vcc, v2, v3
s_nop 3                                     // cmpx-permlane-swap
v_permlane32_swap_b32 v0, v1
