== a descriptor spelt from the manual: 10 by 10 texels of r32_uint
on gfx600 gfx900
s_load_dwordx2 s[8:9], s[0:1], 0
s_waitcnt lgkmcnt(0)
s_lshr_b64 s[8:9], s[8:9], 8
s_or_b32 s9, s9, 0x10400000
s_mov_b32 s10, 0x24009
s_mov_b32 s11, 0x90000204
s_mov_b64 s[12:13], 0
s_mov_b64 s[14:15], 0
v_mov_b32 v1, 3
v_mov_b32 v2, 2
image_load v[4:5], v[1:2], s[8:15] dmask:0x9 unorm // v4 = 00000017, v5 = 00000001
v_mov_b32 v1, 10
image_load v6, v[1:2], s[8:15] dmask:0x1 unorm // v6 = 00000000
image_get_resinfo v[8:11], v0, s[8:15] dmask:0xf unorm // v8 = 0000000a, v9 = 0000000a, v10 = 00000001, v11 = 00000001
s_waitcnt vmcnt(2)                          // needed: v4 is read before
v_mov_b32 v7, v4
image_load v6, v[1:3], s[8:15] dmask:0x1 unorm da // error: `da` must be set for arrays and cubes alone

== the same on GFX11, where an instruction states the shape
on gfx1100
s_load_b64 s[8:9], s[0:1], 0
s_waitcnt lgkmcnt(0)
s_lshr_b64 s[8:9], s[8:9], 8
s_or_b32 s9, s9, 0x41400000
s_mov_b32 s10, 0x24002
s_mov_b32 s11, 0x90000204
s_mov_b64 s[12:13], 0
s_mov_b64 s[14:15], 0
s_mov_b64 s[16:17], 0
s_mov_b64 s[18:19], 0
v_mov_b32 v1, 0.35
v_mov_b32 v3, 1.25
image_sample_lz v4, [v1, v3], s[8:15], s[16:19] dmask:0x1 dim:SQ_RSRC_IMG_2D // v4 = 00000017
image_gather4_lz v[8:11], [v3, v3], s[8:15], s[16:19] dmask:0x1 dim:SQ_RSRC_IMG_2D // v8 = 00000020, v9 = 00000021, v10 = 00000017, v11 = 00000016
image_sample_lz v5, [v1, v2], s[8:15], s[16:19] dmask:0x1 dim:SQ_RSRC_IMG_2D // v5 = ????????
image_sample_lz v6, v[1:3], s[8:15], s[16:19] dmask:0x1 dim:SQ_RSRC_IMG_CUBE // error: the instruction is for a cube, and argument 0 is a 2D image

== samples have a counter of their own on GFX12
on gfx1200
s_load_b64 s[8:9], s[0:1], 0
s_wait_kmcnt 0
s_lshr_b64 s[8:9], s[8:9], 8
s_or_b32 s9, s9, 0x40280000
s_mov_b32 s10, 0x24002
s_mov_b32 s11, 0x90000204
s_mov_b64 s[12:13], 0
s_mov_b64 s[14:15], 0
s_mov_b64 s[16:17], 0
s_mov_b64 s[18:19], 0
v_mov_b32 v1, 0.35
image_sample_lz v4, [v1, v1], s[8:15], s[16:19] dmask:0x1 dim:SQ_RSRC_IMG_2D // v4 = 00000021
s_wait_loadcnt 0
s_wait_samplecnt 0                          // needed: s_wait_samplecnt 0
v_mov_b32 v5, v4
image_store v4, [v0, v9], s[8:15] dmask:0x1 dim:SQ_RSRC_IMG_2D // error: a coordinate is undefined

== before GFX10 the descriptor says how many registers the address has, and all must have arrived
on gfx900
s_load_dwordx2 s[8:9], s[0:1], 0
s_waitcnt lgkmcnt(0)
s_lshr_b64 s[8:9], s[8:9], 8
s_or_b32 s9, s9, 0x10400000
s_mov_b32 s10, 0x24009
s_mov_b32 s11, 0x90000204
s_mov_b64 s[12:13], 0
s_mov_b64 s[14:15], 0
s_load_dwordx2 s[4:5], s[0:1], 0
v_mov_b32 v1, 0
s_waitcnt lgkmcnt(0)
global_load_dword v2, v1, s[4:5] offset:4
s_waitcnt vmcnt(0)                          // needed: v2 is read before
image_load v4, v[1:2], s[8:15] dmask:0x1 unorm // v4 = 0000000a

== an image must lie within one buffer
on gfx900
s_load_dwordx2 s[8:9], s[0:1], 0
s_waitcnt lgkmcnt(0)
s_lshr_b64 s[8:9], s[8:9], 8
s_or_b32 s9, s9, 0x10400000
s_mov_b32 s10, 0x24009
s_mov_b32 s11, 0x90000204
s_mov_b64 s[12:13], 0
s_mov_b64 s[14:15], 0
s_add_u32 s10, s10, 1
image_load v4, v[0:1], s[8:15] dmask:0x1 unorm // error: 440 bytes at offset 0 are outside argument 0
