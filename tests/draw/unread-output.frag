#version 450
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(uv.y, 0.5, 0, 1);
}
