#version 450
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    float sum = 0;
    for (int i = 0; i <= int(gl_FragCoord.x) / 8; i++) sum += dFdyFine(uv.y * i);
    target = vec4(sum, 2 * sum, 0.3, 1);
}
