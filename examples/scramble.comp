#version 450
// The shader of docs/adding-an-instruction.md.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint words[]; };
layout(push_constant) uniform Constants { uint key; };

void main() {
    uint i = gl_LocalInvocationID.x;
    words[i] = (words[i] ^ key) + i;
}
