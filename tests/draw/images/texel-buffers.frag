#version 450
// Texel buffers of several formats.
layout(binding = 0) uniform samplerBuffer colors;
layout(binding = 1) uniform samplerBuffer triples;
layout(binding = 2) uniform isamplerBuffer pairs;
layout(binding = 3) uniform usamplerBuffer bytes;
layout(binding = 4) uniform samplerBuffer halves;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    int n = int(4 * p.x);
    switch (cell) {
    case 0: return texelFetch(colors, n);
    case 1: return texelFetch(triples, n);
    case 2: return (texelFetch(pairs, n) + 128) / 255.0;
    case 3: return texelFetch(bytes, n) / vec4(255, 1, 1, 1);
    case 4: return texelFetch(halves, n);
    case 5: return texelFetch(colors, 2);
    case 6: return vec4(texelFetch(colors, n).z);
    default: return vec4(textureSize(colors), textureSize(triples), textureSize(bytes), n) / 8;
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
