#version 450
// What OpenGL 3.3 has of the scenes that also go beyond it: biases, filters, gamma, integers and sizes.
layout(binding = 0) uniform sampler2D levels;
layout(binding = 1) uniform sampler2D mixed;
layout(binding = 2) uniform sampler2D gamma;
layout(binding = 3) uniform usampler2D bytes;
layout(binding = 4) uniform isampler2DArray layers;
layout(binding = 5) uniform samplerCube cube;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return texture(levels, 2 * p, 1.5);
    case 1: return texture(levels, 8 * p, -1.25);
    case 2: return texture(mixed, p);
    case 3: return texture(mixed, 3 * p + 0.02);
    case 4: return texture(gamma, p);
    case 5: return texture(bytes, p) / 255.0;
    case 6: return texture(layers, vec3(p, 2)) / 255.0;
    default: return vec4(textureSize(levels, int(4 * p.x)).x, textureSize(layers, 0).z, textureSize(cube, 0)) / 16;
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
