#version 450
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    vec2 bent = uv * uv.yx;
    target = vec4(6 * dFdxFine(bent.x), 6 * dFdyFine(bent.y), 3 * fwidthFine(uv.x * uv.x), 1);
}
