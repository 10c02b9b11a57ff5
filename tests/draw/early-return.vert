#version 450
const vec4 corners[3] = vec4[](vec4(-0.875, -0.75, 0.25, 1), vec4(1.75, -1, 1, 2), vec4(-0.5, 3.5, 3, 4));
layout(location = 0) out vec3 color;
void main() {
    gl_Position = corners[gl_VertexIndex];
    color = vec3(0, 1, 0);
    if (gl_VertexIndex == 1) return;
    color = vec3(0.3, 0, 0.1 * gl_VertexIndex);
}
