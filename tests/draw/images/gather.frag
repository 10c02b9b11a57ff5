#version 450
// Gathers of each channel, with each kind of offset.
layout(binding = 0) uniform sampler2D tile;
layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2) uniform samplerCube cube;
layout(binding = 3) uniform sampler2DShadow depths;
layout(binding = 4) uniform usampler2D numbers;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return textureGather(tile, p);
    case 1: return textureGather(tile, p, 2);
    case 2: return textureGatherOffset(tile, p, ivec2(-2, 1), 1);
    case 3: return textureGatherOffsets(tile, p, ivec2[](ivec2(0), ivec2(3, 0), ivec2(-1, 2), ivec2(0, -3)));
    case 4: return textureGather(layers, vec3(p, 5), 2);
    case 5: return textureGather(cube, vec3(1.5 * p - 0.74, -1));
    case 6: return textureGather(depths, p, 0.5);
    default: return textureGather(numbers, p, 1) / 255.0;
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
