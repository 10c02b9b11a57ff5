#version 450
// One triangle in perspective, for scenes that have no vertex shader of their own.
const vec4 corners[3] = vec4[](vec4(-0.875, -0.75, 0.25, 1), vec4(1.75, -1, 1, 2), vec4(-0.5, 3.5, 3, 4));
layout(location = 0) out vec3 color;
layout(location = 1) out vec2 uv;
void main() {
    gl_Position = corners[gl_VertexIndex];
    color = vec3(equal(ivec3(gl_VertexIndex), ivec3(0, 1, 2)));
    uv = 2 * color.gb - 0.25;
}
