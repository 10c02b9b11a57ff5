#version 450
const vec4 corners[3] = vec4[](vec4(-0.875, -0.75, 0.25, 1), vec4(1.75, -1, 1, 2), vec4(-0.5, 3.5, 3, 4));
layout(location = 0) out vec3 color;
void main() {
    gl_Position = corners[gl_VertexIndex];
    float table[80];
    for (int i = 0; i < 80; i += 1 + (gl_VertexIndex) / 100) table[i * 7 % 80] = i / 80.0;
    color = vec3(1, table[gl_VertexIndex * 9], table[79 - gl_VertexIndex]);
}
