#version 450
// Gathers, with offsets that vary and across the edges of a cube.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D tile;
layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2) uniform samplerCube cube;
layout(binding = 3) uniform sampler2DShadow depths;
layout(binding = 4) uniform usampler2D numbers;
layout(binding = 5) uniform samplerCubeArrayShadow cubes;
layout(binding = 6) uniform usamplerCube faces;
layout(binding = 7, rgba8) uniform writeonly image2D target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return textureGather(tile, p, 3);
    case 1: return textureGatherOffset(tile, p, ivec2(16 * p) % 5 - 2);
    case 2: return textureGatherOffset(layers, vec3(p, 1), ivec2(3, -4), 1);
    case 3: return textureGather(cube, vec3(1, 2 * p.x - 1, p.y - 0.49), 1);
    case 4: return textureGatherOffsets(depths, p, 0.5, ivec2[](ivec2(1), ivec2(-2, 0), ivec2(0, 3), ivec2(0)));
    case 5: return textureGatherOffset(numbers, p, ivec2(1, 2)) / 255.0;
    case 6: return textureGather(cubes, vec4(p - 0.49, 1, 1), 0.5);
    default: return textureGather(faces, vec3(1.5 * p - 0.74, -1), 2) / 255.0;
    }
}

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID);
    imageStore(target, at, shade(at.x / 16 + at.y / 16 * 4, (at % 16 + 0.5) / 16));
}
