#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Adds up a buffer: within each subgroup first, then with one atomic for each. Constant 0 is the workgroup's size.
layout(local_size_x = 64, local_size_x_id = 0) in;
layout(binding = 0) readonly buffer In { uint numbers[]; };
layout(binding = 1) buffer Out { uint total; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint partial = subgroupAdd(i < numbers.length() ? numbers[i] : 0);
    if (subgroupElect()) {
        atomicAdd(total, partial);
    }
}
