#version 450
// Single texels of each kind of sampled image.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D levels;
layout(binding = 1) uniform sampler1D ramp;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform sampler2DArray layers;
layout(binding = 4) uniform sampler1DArray rows;
layout(binding = 5) uniform sampler2DMSArray several;
layout(binding = 6) uniform samplerBuffer colors;
layout(binding = 7, rgba8) uniform writeonly image2D target;

vec4 shade(int cell, vec2 p) {
    ivec2 at = ivec2(16 * p);
    switch (cell) {
    case 0: return texelFetch(levels, at >> (at.y & 3), at.y & 3);
    case 1: return texelFetchOffset(levels, at / 4, 1, ivec2(3, 1));
    case 2: return texelFetch(ramp, at.x >> (at.y / 8), at.y / 8);
    case 3: return texelFetch(volume, ivec3(at / 4, at.x % 3), 1);
    case 4: return texelFetch(layers, ivec3(at % 8, at.x / 8 + at.y / 8 * 2), 0);
    case 5: return texelFetch(rows, at / 2, 0);
    case 6: return texelFetch(several, ivec3(at / 4, at.y % 6), at.x % 4);
    default: return texelFetch(colors, at.x / 4);
    }
}

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID);
    imageStore(target, at, shade(at.x / 16 + at.y / 16 * 4, (at % 16 + 0.5) / 16));
}
