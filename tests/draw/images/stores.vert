#version 450
const vec4 corners[3] = vec4[](vec4(-0.875, -0.75, 0.25, 1), vec4(1.75, -1, 1, 2), vec4(-0.5, 3.5, 3, 4));
layout(location = 0) out vec2 uv;
void main() {
    gl_Position = corners[gl_VertexIndex];
    uv = corners[gl_VertexIndex].xy;
}
