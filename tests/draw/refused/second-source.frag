#version 450
layout(location = 0) out vec4 target;
layout(location = 0, index = 1) out vec4 weight;
void main() { target = weight = vec4(1); }
