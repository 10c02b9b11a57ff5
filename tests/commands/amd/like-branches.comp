#version 450
// Branches on one condition become one, so both loads are under way together, and a test that has been made is not repeated.
// job {"groups": [1], "args": [{"binding": 0, "type": "u32", "data": [1, 2, 3, 4, 5, 6, 7, 8]}, {"binding": 1, "size": 16}]}
// = 1 u32: 16 28 9 0
// $ compile %s --target gfx1100 --emit asm -o -
// > global_load_b32
// > global_load_b32
// > s_waitcnt vmcnt(1)
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

void main() {
    uint i = gl_LocalInvocationID.x, low = 0, high = 9;
    if (i >= 3) return;
    if (i < 2) low = data[i] * 10;
    if (i < 2) high = data[i + 4] + low / 10;
    if (i < 3) results[i] = low + high;
}
