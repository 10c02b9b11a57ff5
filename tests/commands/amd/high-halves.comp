#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require
// A multiply-add reads the high halves where they lie. The store needs its half shifted down, and its sign changed.
// In: 3, 2 and 4, 5. Out: -2 * 5 + 3 = -7, and -|5|.
// job {"groups": [1], "args": [{"binding": 0, "type": "u32", "data": [1073758720, 1157645312]}, {"binding": 1, "type": "u32", "data": [0, 0]}]}
// = 1 u32: 50944 3305111552
// $ compile %s --target gfx900 --emit asm -o -
// > v_fma_f16
// > op_sel:[1,1,0,0]
layout(local_size_x = 1) in;
layout(binding = 0) buffer Pairs { uint pairs[]; };
layout(binding = 1) buffer Results { float16_t results[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    f16vec2 a = unpackFloat2x16(pairs[i]), b = unpackFloat2x16(pairs[i + 1]);
    results[i] = fma(-a.y, b.y, a.x);
    results[i + 3] = -abs(b.y);
}
