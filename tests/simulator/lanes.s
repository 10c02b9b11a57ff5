== DPP, with a source that is missing or inactive
on gfx1030 gfx1100 items=4
v_mov_b32 v1, 9
v_add_nc_u32 v2, 4, v0
v_mov_b32 v1, v2 row_shr:1                  // v1 = 00000009 00000004 00000005 00000006
v_mov_b32 v1, v2 row_shl:2 bound_ctrl:1     // v1 = 00000006 00000007 00000000 00000000
v_add_nc_u32 v2, v2, v2 quad_perm:[1,0,3,3] // v2 = 00000009 00000009 0000000d 0000000e
v_mov_b32 v1, v0 row_xmask:1 bank_mask:0xe  // v1 = 00000006 00000007 00000000 00000000
s_mov_b32 exec_lo, 3
v_mov_b32 v1, v2 row_share:3                // v1 = 00000006 00000007
v_mov_b32 v1, v2 row_share:3 fi:1           // v1 = 0000000e
v_mov_b32 v1, v2 dpp8:[2,0,0,0,0,0,0,0]     // v1 = 00000000 00000009

== DPP across rows
on gfx803 gfx900 items=64
v_mov_b32 v1, v0 row_bcast:15 row_mask:0xa
v_readlane_b32 s4, v1, 50                   // s4 = 0000002f
v_mov_b32 v2, v0 row_bcast:31 row_mask:0xc
v_readlane_b32 s4, v2, 63                   // s4 = 0000001f
v_mov_b32 v3, v0 wave_ror:1
v_readlane_b32 s4, v3, 0                    // s4 = 0000003f
v_mov_b32 v4, v0 row_ror:3
v_readlane_b32 s4, v4, 17                   // s4 = 0000001e

== permutes
on gfx1100/64 gfx1200/64 items=64
v_permlanex16_b32 v1, v0, 0x21, -1
v_readlane_b32 s4, v1, 33                   // s4 = 00000032
v_readlane_b32 s5, v1, 24                   // s5 = 0000000f
v_permlane64_b32 v1, v0
v_readlane_b32 s6, v1, 1                    // s6 = 00000021
v_mbcnt_lo_u32_b32 v1, -1, 0
v_mbcnt_hi_u32_b32 v1, 5, v1
v_readlane_b32 s7, v1, 34                   // s7 = 00000021

== ds_bpermute reaches the whole wave
on gfx803 gfx900 items=64
v_mov_b32 v1, 160
ds_bpermute_b32 v2, v1, v0 offset:4         // v2 = 00000029

== but only its own half on GFX10 and GFX11
on gfx1030/64 gfx1100/64 items=64
v_mov_b32 v1, 160
ds_bpermute_b32 v2, v1, v0
s_waitcnt lgkmcnt(0)                        // needed: v2 is read
v_readlane_b32 s4, v2, 0                    // s4 = 00000008
v_readlane_b32 s4, v2, 32                   // s4 = 00000028

== swizzles read zero from an inactive lane
on gfx600 gfx1100 items=3
v_or_b32 v1, 8, v0
ds_swizzle_b32 v2, v1 offset:0x041f         // v2 = 00000009 00000008 00000000
ds_swizzle_b32 v3, v1 offset:0x8006         // v3 = 0000000a 00000009 00000008

== ds_permute pushes
on gfx900 items=3
v_lshlrev_b32 v1, 2, v0
v_or_b32 v2, 8, v0
ds_permute_b32 v3, v1, v2 offset:4          // v3 = 00000000 00000008 00000009
