#version 450
// A floor that runs to the horizon, so the level of detail changes down the picture.
layout(location = 0) out vec2 uv;
void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4(4 * corner.x - 2, 1 - 5 * corner.y, 0, 1 + 4 * corner.y);
    uv = corner * vec2(4, 8);
}
