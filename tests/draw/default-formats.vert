#version 450
layout(location = 0) in vec2 position;
layout(location = 2) in vec3 tint;
layout(location = 5) in uint scale;
layout(location = 0) out vec3 color;
void main() {
    gl_Position = vec4(position, 0, 1);
    color = tint * scale;
}
