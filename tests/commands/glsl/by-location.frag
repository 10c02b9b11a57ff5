#version 450
// The second stage of by-location.vert.
// $ compile %s --target vulkan1.3 -o %t/a.spv
#ifdef WRONG
layout(location = 0) flat in ivec3 b;
#else
layout(location = 0) in vec2 b;
#endif
layout(location = 1) in vec3 a;
layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(a, b.x);
}
