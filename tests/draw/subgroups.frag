#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    uvec4 below = bitCount(gl_SubgroupLtMask), own = bitCount(gl_SubgroupEqMask);
    bvec2 agree = bvec2(below.x + below.y == gl_SubgroupInvocationID, own.x + own.y == 1 && below.x < gl_SubgroupSize);
    target = vec4(agree, subgroupBroadcastFirst(0.5) * color.b, 1);
}
