#version 450
const vec4 corners[3] = vec4[](vec4(-0.875, -0.75, 0.25, 1), vec4(1.75, -1, 1, 2), vec4(-0.5, 3.5, 3, 4));
layout(location = 0) out vec3 color;
void main() {
    gl_Position = corners[gl_VertexIndex];
    if (gl_VertexIndex == 2) gl_Position = vec4(0.1, 0.9, -0.7, -0.2);
    color = vec3(equal(ivec3(gl_VertexIndex), ivec3(0, 1, 2)));
}
