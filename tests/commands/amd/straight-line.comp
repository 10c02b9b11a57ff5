#version 450
// Uniform values stay on the scalar unit, loads are issued together, and each is waited for only when it is needed.
// $ compile %s --target gfx1100 --emit asm -o -
// > global_load_b32
// > global_load_b32
// > s_waitcnt vmcnt(1)
// > s_waitcnt vmcnt(0)
// > v_fmac_f32_e32
// > global_store_b32
// > s_endpgm
// ! v_readfirstlane
// $ compile %s --target gfx1200 --emit asm -o -
// > ttmp9
// > s_wait_loadcnt 0x1
// $ compile %s --target gfx803 --emit asm -o -
// > flat_load_dword
// $ compile %s --target gfx600 --emit asm -o -
// > buffer_load_dword
// job {"groups": [2], "args": [{"binding": 0, "type": "f32", "data": [1, 2, 3, 4]}, {"binding": 1, "type": "f32", "data": [5, 6, 7, 8]}]}
// = 1 f32: 6 16 30 48
layout(local_size_x = 2) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    precise float square = a[i] * a[i];
    b[i] = fma(a[i], b[i], square);
}
