#version 450
// y = a * x + y, for as many elements as y has.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Constants { float a; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < y.length()) {
        y[i] = a * x[i] + y[i];
    }
}
