#version 450
layout(location = 4) in float fog;
layout(location = 0) out vec4 target;
void main() { target = vec4(fog); }
