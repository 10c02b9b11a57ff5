#version 450
layout(location = 0) flat in ivec2 whole;
layout(location = 3) flat in float part;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(vec2(whole) / vec2(16, -200), part, 1);
}
