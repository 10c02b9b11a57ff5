#version 450
const vec4 corners[3] = vec4[](vec4(-0.875, -0.75, 0.25, 1), vec4(1.75, -1, 1, 2), vec4(-0.5, 3.5, 3, 4));
struct Pair { float a; vec2 b; };
layout(location = 1) out Block { mat2 turn; Pair pair; float steps[3]; } block;
void main() {
    gl_Position = corners[gl_VertexIndex];
    block.turn = mat2(0.5, 0.1, gl_VertexIndex, 0.7);
    block.pair = Pair(0.9, vec2(0.5, 0.2 * gl_VertexIndex));
    for (int i = 0; i < 3; i++) block.steps[i] = 0.4 * ((i + gl_VertexIndex) % 3);
}
