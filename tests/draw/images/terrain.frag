#version 450
layout(binding = 0) uniform sampler2D heights;
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() { target = vec4(color, texture(heights, color.xy).a); }
