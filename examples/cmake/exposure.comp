#version 450
#include <weights.glsl>
layout(local_size_x = 64) in;
layout(binding = 0) buffer Pixels { vec4 pixels[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    pixels[i].a = log2(dot(pixels[i].rgb, WEIGHTS));
}
