#version 450
struct Pair { float a; vec2 b; };
layout(location = 1) in Block { mat2 turn; Pair pair; float steps[3]; } block;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(block.turn * block.pair.b, block.pair.a * block.steps[int(gl_FragCoord.x) % 3], 1);
}
