#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require
// Both halves are computed at once, and the swizzle costs nothing.
// job {"groups": [1], "args": [{"binding": 0, "type": "u32", "data": [1073757184, 1140867584]}]}
// = 0 u32: 3221242368 1140867584
// $ compile %s --target gfx900 --emit asm -o -
// > v_pk_fma_f16
// > op_sel:[0,1,0] op_sel_hi:[1,0,1]
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { f16vec2 data[]; };

void main() {
    f16vec2 a = data[gl_GlobalInvocationID.x], b = data[gl_GlobalInvocationID.x + 1];
    data[gl_GlobalInvocationID.x] = fma(a.yx, a, f16vec2(a.x, -b.y));
}
