#version 450
layout(binding = 3) uniform Paint { vec4 paint; };
layout(location = 0) out vec4 target;
void main() { target = paint; }
