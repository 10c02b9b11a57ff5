#version 450
const vec4 corners[3] = vec4[](vec4(-0.875, -0.75, 0.25, 1), vec4(1.75, -1, 1, 2), vec4(-0.5, 3.5, 3, 4));
layout(location = 2) out float first;
layout(location = 2, component = 1) out vec2 middle;
layout(location = 2, component = 3) out float last;
void main() {
    gl_Position = corners[gl_VertexIndex];
    first = 9;
    middle = 0.5 * gl_Position.zw;
    last = gl_VertexIndex & 1;
}
