#version 450
layout(location = 0) in vec4 position;
layout(location = 1) in vec4 a;
layout(location = 2) in vec4 b;
layout(location = 0) out vec3 color;
void main() {
    gl_Position = position;
    color = a.rgb * a.a + 0.25 * b.rgb * b.a;
}
