#version 450
layout(binding = 0) uniform sampler2D levels;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 target;
void main() { target = texture(levels, uv); }
