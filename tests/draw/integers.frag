#version 450
// Each row mixes the bits of one operation's results into a colour. Older chips have few of these as instructions.
layout(location = 0) out vec4 target;

uint result(int row, uint x, uint y) {
    int offset = int(y & 15u), count = int(y >> 28);
    switch (row) {
        case 0: return uint(bitCount(x));
        case 1: return bitfieldReverse(x);
        case 2: return uint(findLSB(x << offset));
        case 3: return uint(findMSB(x >> offset));
        case 4: return uint(findMSB(~0u >> (y & 31u)));
        case 5: return bitfieldExtract(x, offset, count);
        case 6: return uint(bitfieldExtract(int(x), offset, count));
        case 7: return uint(bitfieldExtract(int(x), 7, 9)) + bitfieldExtract(y, 3, 20);
        case 8: return bitfieldInsert(x, y, offset, count);
        case 9: return x / (y >> offset | 1u);
        case 10: return x % 7u + uint(int(x) / -5);
        case 11: return uint(int(x) >> offset);
        default: return x * y;
    }
}

void main() {
    uint column = uint(gl_FragCoord.x);
    uint mixed = result(int(gl_FragCoord.y) % 13, column * 0x9e3779b9u, (column + 1u) * 0x85ebca6bu);
    mixed = (mixed ^ mixed >> 16) * 0xc2b2ae35u;
    target = vec4(uvec3(mixed) >> uvec3(24, 16, 8) & 255u, 255) / 255.0;
}
