#version 450
layout(location = 0) out vec4 target;
void main() {
    target = vec4(0.2, 0.6, 1, 1);
}
