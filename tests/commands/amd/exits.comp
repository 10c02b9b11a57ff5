#version 450
// Lanes leave by `continue`, `break` and `return` from within a switch in two loops, each at its own time.
// $ compile %s --target gfx1100 --check-allocation --emit asm -o -
// > s_and_not1_b32 exec_lo
// > s_cbranch_exec
// job {"groups": [1], "args": [{"binding": 0, "type": "u32", "data": [0, 1, 2, 3, 4, 5]}]}
// = 0 u32: 0 1110 7 1063 1444 1750
layout(local_size_x = 6) in;
layout(binding = 0) buffer Data { uint data[]; };

void main() {
    uint lane = gl_LocalInvocationID.x, own = data[lane], sum = 0;
    if (own == 0) return;
    for (uint i = 0; i < own; i++) {
        for (uint j = 0; j <= i; j++) {
            switch (own) {
                case 1: sum += 100;
                case 5: sum += 10; break;
                case 2: data[lane] = 7; return;
                case 3: if (j == 1) continue; sum += 12; break;
                default: sum += 4;
            }
            if (own >= 4) sum += 40;
        }
        if (own == 3) sum += 5;
        if (own == 4) sum += 1;
    }
    data[lane] = 1000 + sum;
}
