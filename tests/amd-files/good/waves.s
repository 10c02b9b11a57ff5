; own: each kernel is read in the wave size of its descriptor, which LLVM needs on its command line.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx11-generic"
	.globl narrow, wide
narrow:
	v_cmp_eq_u32 vcc_lo, v0, v1
	s_mov_b32 s0, later ; llvm-mc makes a distance of a number that is set later.
	later = 7
	ds_load_b32 v0, v1 offset:. - narrow ; It takes no distance here.
	s_endpgm
	.byte 1 ; llvm-mc 22 never finishes padding code after this.
	.p2align 8
wide:
	v_cmp_eq_u32 vcc, v0, v1
	s_endpgm
	.rodata
	.amdhsa_kernel narrow
		.amdhsa_wavefront_size32 1
		.amdhsa_next_free_vgpr 2
		.amdhsa_next_free_sgpr 0
	.end_amdhsa_kernel
	.amdhsa_kernel wide
		.amdhsa_wavefront_size32 0
		.amdhsa_next_free_vgpr 2
		.amdhsa_next_free_sgpr 0
	.end_amdhsa_kernel
	.end
this is never read
