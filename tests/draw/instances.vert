#version 450
#extension GL_ARB_shader_draw_parameters : require
layout(location = 0) in vec2 position;
layout(location = 1) in mat2 turn;
layout(location = 0) out vec3 color;
void main() {
    gl_Position = vec4(0.25 * (turn * position) + 0.5 * (gl_InstanceIndex - 2), 0, 1);
    color = vec3(gl_InstanceIndex, gl_BaseInstanceARB * gl_VertexIndex, gl_BaseVertexARB + gl_DrawIDARB) / 4;
}
