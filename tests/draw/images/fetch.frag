#version 450
// Single texels of each dimension, level and view.
layout(binding = 0) uniform sampler2D levels;
layout(binding = 1) uniform sampler1D ramp;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform sampler2DArray layers;
layout(binding = 4) uniform sampler1DArray rows;
layout(binding = 5) uniform sampler2D later;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    ivec2 at = ivec2(16 * p);
    switch (cell) {
    case 0: return texelFetch(levels, at, 0);
    case 1: return texelFetch(levels, at >> (at.y & 3), at.y & 3);
    case 2: return texelFetchOffset(levels, at / 4, 1, ivec2(3, 1));
    case 3: return texelFetch(ramp, at.x >> (at.y / 8), at.y / 8);
    case 4: return texelFetch(volume, ivec3(at / 4, at.x % 3), 1);
    case 5: return texelFetch(layers, ivec3(at % 8, at.x / 8 + at.y / 8 * 2), 0);
    case 6: return texelFetch(rows, at / 2, 0);
    default: return texelFetch(later, at / 4, 1);
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
