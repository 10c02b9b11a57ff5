#version 450
#extension GL_KHR_shader_subgroup_quad : require
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(subgroupQuadSwapDiagonal(fract(gl_FragCoord.xy / 4)), subgroupQuadBroadcast(color.b, 3), 1);
}
