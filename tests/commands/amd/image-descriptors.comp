#version 450
// Lanes pick different descriptors, though the source does not say so.
// job {"groups": [1], "args": [{"binding": 3, "size": 24}, {"binding": 2, "element": 0, "image": {"format": "r32_uint", "size": [3, 1]}, "type": "u32", "data": [100, 200, 300]}, {"binding": 2, "element": 1, "image": {"format": "r32_uint", "size": [3, 1]}, "type": "u32", "data": [400, 500, 600]}, {"binding": 0, "element": 0, "image": {"format": "r32_uint", "size": [2, 1]}, "type": "u32", "data": [10, 11]}, {"binding": 0, "element": 1, "image": {"format": "r32_uint", "size": [2, 1]}, "type": "u32", "data": [20, 21]}, {"binding": 0, "element": 2, "image": {"format": "r32_uint", "size": [4, 1]}, "type": "u32", "data": [0, 30, 0, 31]}, {"binding": 1, "element": 0, "sampler": {"filter": "nearest"}}, {"binding": 1, "element": 1, "sampler": {"filter": "nearest", "wrap": "clamp_to_edge"}}]}
// = 0 u32: 2110 2420 4230 2511 2321 4631
// = 1 u32: 100 202 304
// = 2 u32: 401 503 605
// $ compile %s --target gfx600 --max-vgprs 6 --max-sgprs 32 --check-allocation -o %t/a
// $ info %t/a
// > set0_binding0: image
// > set0_binding1: sampler
// > set0_binding2: image
layout(local_size_x = 6) in;
layout(binding = 0) uniform utexture2D maps[3];
layout(binding = 1) uniform sampler samplers[2];
layout(binding = 2, r32ui) uniform uimage2D counters[2];
layout(binding = 3) buffer Out { uint results[]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    uint texel = textureLod(usampler2D(maps[i % 3], samplers[i / 3]), vec2(1.3, 0.5), 0).x;
    uint width = textureSize(usampler2D(maps[i % 3], samplers[0]), 0).x;
    results[i] = 1000 * width + texel + imageAtomicAdd(counters[i & 1], ivec2(i / 2, 0), i);
}
