#version 450
const vec4 corners[3] = vec4[](vec4(-0.875, -0.75, 0.25, 1), vec4(1.75, -1, 1, 2), vec4(-0.5, 3.5, 3, 4));
out float gl_ClipDistance[5];
layout(location = 0) out vec3 color;
void main() {
    gl_Position = corners[gl_VertexIndex] + vec4(0, 0.017, 0, 0);
    color = vec3(1, 0, 0);
    for (int i = 0; i < 5; i++) gl_ClipDistance[i] = 1;
    gl_ClipDistance[0] = 0.83 - gl_Position.x;
    gl_ClipDistance[4] = 0.9 * gl_VertexIndex - 0.21;
}
