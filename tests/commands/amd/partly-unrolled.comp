#version 450
// The test of the counter stays in one copy of the body, whether it comes first, last or after a `continue`.
// job {"groups": [1], "args": [{"binding": 0, "size": 1056}, {"binding": 1, "size": 16}]}
// = 1 u32: 32896 32896 16384 5050
// $ compile %s --target gfx1100 --emit asm -o -
// > global_load_b128
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Sums { uint first, last, odd, early; };

void main() {
    for (uint i = 0; i < 264; i++) data[i] = i + 1;
    uint sum = 0;
    for (uint i = 0; i < 256; i++) sum += data[i];
    first = sum;
    uint j = sum = 0;
    do sum += data[j]; while (++j != 256);
    last = sum;
    sum = 0;
    for (int i = 0; i <= 255; i++) {
        if ((data[i] & 1) == 0) continue;
        sum += data[i];
    }
    odd = sum;
    sum = 0;
    for (uint i = 0; i < 256; i++) {
        if (data[i] > 100) break;
        sum += data[i];
    }
    early = sum;
}
