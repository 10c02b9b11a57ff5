#version 450
layout(location = 1) in vec4 uv;
layout(location = 0) out vec4 target;
void main() { target = uv; }
