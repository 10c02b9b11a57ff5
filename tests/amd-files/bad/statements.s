	.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
again:
again:	v_mov_b32 v256, 0
	s_branch agian
	s_branch 3f
	s_branch 3b
	v_mov_b32 v[missing], 0
	s_mov_b32 s0, again@abs32@lo
	s_mov_b32 s0, again@near
	s_mov_b32 s0, 1 / (2 - 2)
	s_mov_b32 s0, again * 2
	again = 1
	a = b
	b = a
	.long a
	.byte 256, 1
	.long 99999999999999999999
	.ascii "open
	.ascii "\q"
	.p2align 40
	.balign 3
	.word 1
	.bogus
	.endif
	.endm
	.rept unknown
	.endr
	.macro twice register
	v_mov_b32 \register, 0
	.endm
	twice s1
	twice v1, v2
	s_branch far
	.zero 200000
far:	.byte 0
	s_nop 0
	s_nop 0
	.bss
	.long 1
	.if 1
