#version 450
#include "factor.glsl"
layout(local_size_x = 64) in;
layout(binding = 0) buffer Numbers { float numbers[]; };

void main() {
    numbers[gl_GlobalInvocationID.x] *= FACTOR;
}
