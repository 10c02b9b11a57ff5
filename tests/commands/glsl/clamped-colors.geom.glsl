#version 150 compatibility
// A geometry shader's colours are clamped at each vertex.
// $ compile %s --target vulkan1.3 -w --emit asm -o -
// > Clamp
// > OpEmitVertex
layout(points) in;
layout(points, max_vertices = 1) out;
uniform vec4 tint;

void main() {
    gl_FrontColor = tint;
    EmitVertex();
}
