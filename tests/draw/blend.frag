#version 450
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(color, 0.25 + 0.6 * color.b);
}
