#version 450
layout(binding = 0) uniform texture2D wall;
layout(binding = 1) uniform sampler how;
layout(location = 0) out vec4 target;
void main() { target = texture(sampler2D(wall, how), vec2(0.5)); }
