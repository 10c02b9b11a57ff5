#version 450
// Sizes, and the level that a sample would read.
layout(binding = 0) uniform sampler2D levels;
layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2) uniform samplerCube cube;
layout(binding = 3) uniform sampler1D ramp;
layout(binding = 4) uniform sampler3D volume;
layout(binding = 5) uniform sampler2DMS several;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    int n = int(4 * p.x);
    switch (cell) {
    case 0: return vec4(textureSize(levels, n), textureQueryLevels(levels), 16) / 16;
    case 1: return vec4(textureSize(layers, n), textureQueryLevels(layers)) / 8;
    case 2: return vec4(textureSize(several), textureSamples(several), 8) / 8;
    case 3: return vec4(textureQueryLod(levels, 6 * p) / 8, 0, 1);
    case 4: return vec4(textureQueryLod(layers, 64 * p) / 8, 0, 1);
    case 5: return vec4(textureQueryLod(cube, vec3(p - 0.5, 1)) / 8 + 0.5, 0, 1);
    case 6: return vec4(textureQueryLod(ramp, 4 * p.y) / 8, 0, 1);
    default: return vec4(textureQueryLod(volume, 8 * vec3(p, 0)) / 8, 0, 1);
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
