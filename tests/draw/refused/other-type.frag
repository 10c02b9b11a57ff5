#version 450
layout(location = 0) flat in ivec3 tint;
layout(location = 0) out vec4 target;
void main() { target = tint.xyzz; }
