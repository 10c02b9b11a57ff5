#version 450
// For scenes that have no fragment shader of their own.
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() { target = vec4(color, 1); }
