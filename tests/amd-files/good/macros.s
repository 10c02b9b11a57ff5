	.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"
	.include "macros.inc"
	.text
	move 1, 2
	move 3 4 + 1
	move from=7, to=6
	move 8
	several s_nop 1
	spin
	spin
	unroll 3
	.irp op, add, sub
	v_\op\()_f32 v0, v1, v2
	.endr
	.irpc digit, 45
	s_nop \digit
	.endr
	i = 0
	.rept 2
	.rept 2
	v_mov_b32 v[i], i
	i = i + 1
	.endr
	.endr
	.if .amdgcn.gfx_generation_number >= 11
	.error "not reached"
	.elseif i == 4
	s_nop 6
	.if 0
	.else
	s_nop 7
	.endif
	.else
	.err
	.endif
	.ifdef undefined
	.err
	.endif
	.ifc a,a
	.ifnes "a", "b"
	s_nop 8
	.endif
	.endif
	.purgem move
	.macro move
	s_endpgm
	.endm
	move
