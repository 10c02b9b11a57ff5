#version 450
// Independent products share instructions, and neighbouring loads a clause, where the processor has either.
// $ compile %s --target gfx1100 --emit asm -o -
// > s_clause
// > :: v_dual_
// $ compile %s --target gfx1030 --emit asm -o -
// > s_clause
// job {"groups": [1], "args": [{"binding": 0, "type": "f32", "data": [1, 2, 3, 4, 5, 6, 7, 8]}, {"binding": 1, "type": "f32", "data": [2, 3, 4, 5, 6, 7, 8, 9]}]}
// = 0 f32: 4 9 16 25 36 49 64 81
layout(local_size_x = 2) in;
layout(binding = 0) buffer Sums { vec4 sums[]; };
layout(binding = 1) readonly buffer Factors { vec4 factors[]; };

void main() {
    uint i = gl_LocalInvocationID.x;
    sums[i] = (sums[i] + 1.0) * factors[i];
}
