#version 450
// Coordinates and references that are divided.
layout(binding = 0) uniform sampler2D tile;
layout(binding = 1) uniform sampler1D ramp;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform sampler2DShadow depths;
layout(binding = 4) uniform sampler2D levels;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    float q = 0.5 + p.y;
    switch (cell) {
    case 0: return textureProj(tile, vec3(p, q));
    case 1: return textureProj(tile, vec4(p, 9, q));
    case 2: return textureProj(ramp, vec2(p.x, q));
    case 3: return textureProj(volume, vec4(p, 0.3, q));
    case 4: return vec4(textureProj(depths, vec4(p, 0.5 * q, q)));
    case 5: return textureProjLodOffset(levels, vec3(p, q), 1.5, ivec2(2, 1));
    case 6: return textureProj(levels, vec3(2 * p, 0.5), 0.5);
    default: return textureProjGrad(levels, vec3(p, q), vec2(0.25, 0), vec2(0));
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
