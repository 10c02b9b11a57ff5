#version 450
layout(location = 0) out vec3 color;
void main() {
    int cell = gl_VertexIndex / 3, corner = gl_VertexIndex % 3;
    vec2 offset = 0.21875 * vec2(corner == 1, corner == 2);
    gl_Position = vec4(0.25 * vec2(cell % 8, cell / 8) - 0.984375 + (cell % 3 == 0 ? offset.yx : offset), 0, 1);
    color = vec3(cell % 8, cell / 8, 3 * corner) / 7;
}
