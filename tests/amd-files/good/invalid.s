; own: it assembles, and the validator has much to say. LLVM takes no sum as the target of a branch.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.globl k
k:
	v_mov_b32 v4, s10
	v_accvgpr_write_b32 a4, v0
	s_cbranch_scc0 .Lliteral + 4
	s_cbranch_scc1 1000
	s_cbranch_vccz .Lgarbage
	s_cbranch_execz .Llast
	.long 0x000202ff, 0x1234 ; v_cndmask_b32 v0, 0x1234, v1, vcc
.Lliteral:
	s_mov_b32 s0, 0x12345678
	s_endpgm
	.long 0xffffffff ; Nothing reaches this.
.Lgarbage:
	.long 0xffffffff
.Llast:
	s_nop 0
	.rodata
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 8
		.amdhsa_accum_offset 4
		.amdhsa_next_free_sgpr 10
		.amdhsa_private_segment_fixed_size 16
		.amdhsa_group_segment_fixed_size 70000
	.end_amdhsa_kernel
	.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx908
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .group_segment_fixed_size: 0,
     .private_segment_fixed_size: 16, .wavefront_size: 32, .sgpr_count: 10, .vgpr_count: 9,
     .max_flat_workgroup_size: 64, .reqd_workgroup_size: [128, 1, 1],
     .args: [{.offset: 0, .size: 8, .value_kind: by_value}, {.offset: 4, .size: 8, .value_kind: by_value}]}
  - {.name: lost, .symbol: lost.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: 0,
     .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 0, .vgpr_count: 0, .max_flat_workgroup_size: 64}
	.end_amdgpu_metadata
