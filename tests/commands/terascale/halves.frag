#version 450
// $1 compile %s --target r600 -o %t/a
// > half floats (f16), as in this `pack_half2x16`, cannot be compiled for r600
// > cedar is the first processor
layout(location = 1) in vec2 pair;
layout(location = 0) out uint packed_pair;

void main() { packed_pair = packHalf2x16(pair); }
