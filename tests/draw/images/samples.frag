#version 450
// Multisampled images.
layout(binding = 0) uniform sampler2DMS colors;
layout(binding = 1) uniform sampler2DMSArray layers;
layout(binding = 2) uniform usampler2DMS numbers;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    ivec2 at = ivec2(4 * p);
    int which = int(16 * p.x) % 4;
    switch (cell) {
    case 0: return texelFetch(colors, at, 0);
    case 1: return texelFetch(colors, at, 3);
    case 2: return texelFetch(colors, at, which);
    case 3: return (texelFetch(colors, at, 1) + texelFetch(colors, at, 2)) / 2;
    case 4: return texelFetch(layers, ivec3(at, 0), which);
    case 5: return texelFetch(layers, ivec3(at, 5), which);
    case 6: return texelFetch(layers, ivec3(at, which), 2);
    default: return texelFetch(numbers, at, which) / 255.0;
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
