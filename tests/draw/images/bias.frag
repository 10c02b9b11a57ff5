#version 450
// The shader's bias and least level, and the sampler's.
#extension GL_ARB_sparse_texture_clamp : require
layout(binding = 0) uniform sampler2D levels;
layout(binding = 1) uniform sampler2D biased;
layout(binding = 2) uniform sampler2D limited;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return texture(levels, 2 * p);
    case 1: return texture(levels, 2 * p, 1.5);
    case 2: return texture(levels, 8 * p, -1.25);
    case 3: return texture(biased, 2 * p);
    case 4: return texture(biased, 4 * p, -1);
    case 5: return texture(limited, p * p * 8);
    case 6: return textureClampARB(levels, 2 * p, 2.5);
    default: return textureOffsetClampARB(levels, 2 * p, ivec2(1, 0), 1.25, 1);
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
