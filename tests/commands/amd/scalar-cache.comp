#version 450
// Until the first store, a buffer that is written may be read through the scalar cache. That store waits for such loads.
// job {"groups": [1], "args": [{"binding": 0, "type": "u32", "data": [5, 1, 0, 0]}]}
// = 0 u32: 5 7 12 0
// $ compile %s --target gfx1100 --emit asm -o -
// > s_load_b
// > s_load_b32
// > s_waitcnt lgkmcnt(0)
// > global_store_b32
// > global_load_b32
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint data[]; };

void main() {
    uint before = data[0];
    data[gl_WorkGroupID.x + 1] = 7;
    data[2] = before + data[1];
}
