#version 450
// Offsets of whole texels, for each dimension.
layout(binding = 0) uniform sampler2D tile;
layout(binding = 1) uniform sampler1D ramp;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform sampler2DArray layers;
layout(binding = 4) uniform sampler2DShadow depths;
layout(binding = 5) uniform sampler1DArray rows;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return textureOffset(tile, p, ivec2(3, -2));
    case 1: return textureOffset(tile, p, ivec2(-8, 7), 0);
    case 2: return textureOffset(ramp, p.x, -5);
    case 3: return textureOffset(volume, p.xyx, ivec3(1, -2, 3));
    case 4: return textureOffset(layers, vec3(p, 2), ivec2(-1, 2));
    case 5: return vec4(textureOffset(depths, vec3(p, 0.5), ivec2(2, 1)));
    case 6: return textureOffset(rows, vec2(p.x, floor(8 * p.y)), 3);
    default: return textureLodOffset(tile, p, 0, ivec2(0, 4));
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
