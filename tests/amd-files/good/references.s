; Every way to reach a symbol from code or data.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
	.text
	.type helper,@function
helper:
	s_setpc_b64 s[30:31]
	.size helper, . - helper

	.globl main
	.p2align 8
	.type main,@function
main:
	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, constants@rel32@lo+12
	s_addc_u32 s1, s1, constants@rel32@hi+20
	s_getpc_b64 s[2:3]
	s_add_u32 s2, s2, counter@gotpcrel32@lo+4
	s_addc_u32 s3, s3, counter@gotpcrel32@hi+12
	s_getpc_b64 s[2:3]
	s_add_u32 s2, s2, outside@gotpcrel32@lo+4
	s_addc_u32 s3, s3, outside@gotpcrel32@hi+12
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, helper@rel32@lo+4
	s_addc_u32 s5, s5, helper@rel32@hi+12
	s_swappc_b64 s[30:31], s[4:5]
	s_getpc_b64 s[4:5]
.Lafter:
	s_add_u32 s4, s4, (.Lfar-.Lafter)&4294967295
	s_addc_u32 s5, s5, (.Lfar-.Lafter)>>32
	s_setpc_b64 s[4:5]
.Lfar:
	s_endpgm
	.size main, . - main

	.rodata
	.p2align 6
	.amdhsa_kernel main
		.amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
		.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
		.amdhsa_group_segment_fixed_size lds
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.end_amdhsa_kernel
	lds = 32768
constants:
	.long 1, 2, 3, 4
	.long helper - .

	.data
	.globl "two words", outside
	.p2align 3
"two words":
	.quad counter + 4, constants + 8

	.section .bss,"aw",@nobits
	.globl counter
	.type counter,@object
counter:
	.zero 8
	.size counter, 8

	.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.printf: ['1:1:4:100%\n "quoted"']
amdhsa.kernels:
  - .name: main
    .symbol: main.kd
    .kernarg_segment_size: 12
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0x8000
    .private_segment_fixed_size: 0
    .wavefront_size: 32
    .sgpr_count: 32
    .vgpr_count: 1
    .max_flat_workgroup_size: 64
    .reqd_workgroup_size: [8, 8, 1]
    .args:
      - {.name: !str n, .type_name: 'float*', .offset: 0, .size: 8, .value_kind: global_buffer, .is_const: true}
      - {.name: größe, .offset: 8, .size: 4, .value_kind: by_value}
...
	.end_amdgpu_metadata
