; Precedence, number syntax and symbols, in data and in operands.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
	base = 4
	.set stride, base * 3
	.equ mask, (1 << 5) - 1
	.equiv once, 0x10
	.text
start:
	v_mov_b32 v[base + 1], stride
	v_add_f32 v[base], |v[stride]|, -v[2]
	s_load_dwordx2 s[base:base+1], s[0:1], once * 2
	ds_read_b32 v0, v1 offset:stride*4
	s_and_b32 s0, s0, ~mask
	s_mov_b32 s2, end - start       // Not known yet, so it takes a literal.
	s_mov_b32 s3, . - start
	s_movk_i32 s4, /* inline */ 'A'
	base = base + 4
	v_mov_b32 v[base], 0
1:	s_cbranch_scc0 1f
	s_cbranch_scc1 1b
1:	s_branch 1b
	s_branch end
end:	s_endpgm
	later = 7

	.rodata
	.long 1 + 2 & 4, 1 | 2 * 3, 1 < 2, 1 == 2, !0, !5, 3 && 4, 0 || 0, 6 ! 3, 7 / -2, -7 % 3, 6 ^ 3
	.long 010, 0b101, 0xfF, '\n', max(1, 9, 4), or(1, 8), alignto(13, 8)
	.quad -1 >> 1, 1 << 63, end - start, later
	.long .amdgcn.gfx_generation_number, .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr
