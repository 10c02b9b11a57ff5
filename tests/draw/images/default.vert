#version 450
// Covers a picture of 64 by 32 with four by two cells, each of which shows one case. No quad spans two cells.
layout(location = 0) out vec2 place;
void main() {
    vec2 corner = 2 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4(2 * corner - 1, 0, 1);
    place = corner * vec2(4, 2);
}
