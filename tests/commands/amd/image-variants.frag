#version 450
#extension GL_ARB_sparse_texture_clamp : require
// The longest addresses: one run of registers, then 13 of any, then 4 or 3 of any and a run.
// $ compile %s --target gfx600 --check-allocation --emit asm -o -
// > s_wqm_b64 exec, exec
// > image_sample_c_cl_o
// > dmask:0x1 da
// > image_sample_b_cl_o
// > image_sample_d_cl_o
// ! glc
// $ compile %s --target gfx1010 --check-allocation --emit asm -o -
// ! , [v
// $ compile %s --target gfx1030 --check-allocation --emit asm -o -
// > dim:SQ_RSRC_IMG_2D_ARRAY
// > ], s[
// > dim:SQ_RSRC_IMG_3D
// $ compile %s --target gfx1200 --check-allocation --emit asm -o -
// > ]], s[
// > s_wait_samplecnt
layout(binding = 0) uniform sampler2DArrayShadow shadows;
layout(binding = 1) uniform sampler3D volume;
layout(location = 0) in vec4 place;
layout(location = 0) out vec4 target;

void main() {
    float lit = textureOffsetClampARB(shadows, place, ivec2(1, -1), place.x);
    float dim = textureOffsetClampARB(volume, place.xyz, ivec3(1), place.x, lit).x;
    target = textureGradOffsetClampARB(volume, place.zyx, place.wxy * dim, place.yzw, ivec3(1, 2, 3), place.w);
}
