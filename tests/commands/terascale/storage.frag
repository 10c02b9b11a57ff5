#version 450
// $1 compile %s --target r600 -o %t/a
// > storage buffers (`lights`) cannot be compiled for r600
// > cedar is the first processor
// $ compile %s --target cedar -o %t/a
layout(binding = 0) buffer Lights { vec4 color; } lights;
layout(location = 0) out vec4 target;

void main() { target = lights.color; }
