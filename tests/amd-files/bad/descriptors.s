	.amdgcn_target "amdgcn-amd-amdhsa--gfx803"
	.globl a, b, c
a:	s_endpgm
b:	s_endpgm
	.rodata
	.amdhsa_kernel a
		.amdhsa_next_free_vgpr 257
		.amdhsa_next_free_sgpr 0
		.amdhsa_next_free_sgpr 0
		.amdhsa_wavefront_size32 1
		.amdhsa_iee_mode 1
	.end_amdhsa_kernel
	.amdhsa_kernel b
		.amdhsa_next_free_vgpr 1
	.end_amdhsa_kernel
	.amdhsa_kernel c
		.amdhsa_next_free_vgpr 1
		.amdhsa_next_free_sgpr 1
		.amdhsa_float_round_mode_32 4
	.end_amdhsa_kernel
	.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: a
	.end_amdgpu_metadata
	.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels: }
	.end_amdgpu_metadata
