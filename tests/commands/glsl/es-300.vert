#version 300 es
// $ compile %s --target vulkan1.3 -w --emit asm -o -
// > BuiltIn VertexIndex
layout(shared) uniform Camera { mat4 view; };
in vec4 position;
flat out int buffer;
void main() {
    buffer = gl_VertexID + gl_InstanceID;
    gl_Position = view * position;
}
