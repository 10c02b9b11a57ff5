#version 450
layout(binding = 1) uniform sampler2D wall;
layout(location = 0) out vec4 target;
void main() { target = texture(wall, vec2(0.5)); }
