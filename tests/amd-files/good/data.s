	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"
	.text
	s_nop 1
	.p2align 4
	s_nop 2
	.p2align 4, 0
	s_nop 3
	.p2alignl 4, 0xbf800004
	s_nop 5
	.balign 64, , 8
	.byte 1, 2, 3, 4
	.align 16
	.long 0xffffffff
	s_endpgm
	.pushsection .rodata.tables,"a",@progbits
table:	.byte 1, -1, 255
	.short 0x1234
	.balign 4, 0xaa
	.float 1.5, -0.0, inf
	.double 0.1
	.ascii "a;b//c\t\x41\101\"\\"
	.asciz "é", ""
	.zero 3
	.skip 2, 7
	.fill 2, 3, 0x010203
	.fill 1, 8, 0xfffffffe
	.uleb128 300
	.sleb128 -200
	.org table + 80, 0xee
	.size table, . - table
	.popsection
	s_nop 6
	.data
	.previous
	s_endpgm
	.byte 9
