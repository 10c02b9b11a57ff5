#version 450
// Clamping between 0 and 1 is a modifier. Other bounds take a maximum and a minimum.
// job {"groups": [1], "args": [{"binding": 0, "type": "f32", "data": [-3, 0.25, 7, 7]}]}
// = 0 f32: 0 0.25 1 2
// $ compile %s --target gfx1100 --emit asm -o -
// > clamp
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { float data[]; };

void main() {
    uint i = gl_LocalInvocationID.x;
    data[i] = i < 3 ? clamp(data[i], 0.0, 1.0) : clamp(data[i], 0.0, 2.0);
}
