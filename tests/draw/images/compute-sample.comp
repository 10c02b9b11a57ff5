#version 450
// Samples with a level or gradients, for each dimension.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D levels;
layout(binding = 1) uniform sampler1D ramp;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform samplerCubeArray cubes;
layout(binding = 4) uniform sampler2DArrayShadow depths;
layout(binding = 5) uniform sampler2D tile;
layout(binding = 6, rgba8) uniform writeonly image2D target;

vec4 shade(int cell, vec2 p) {
    vec2 turn = (p - 0.5) * vec2(6.2, 3) + vec2(0.03, 0.02);
    vec3 ray = vec3(cos(turn.y) * sin(turn.x), -sin(turn.y), cos(turn.y) * cos(turn.x));
    switch (cell) {
    case 0: return texture(tile, 2 * p);
    case 1: return textureLod(levels, p, 4 * p.y);
    case 2: return textureGradOffset(levels, p, vec2(0.25, 0), vec2(0), ivec2(1, -2));
    case 3: return textureLod(ramp, p.x, 3 * p.y);
    case 4: return textureProjLod(volume, vec4(p, 0.5, 0.5 + p.y), 0.5);
    case 5: return textureLod(cubes, vec4(ray, 2 * p.y - 0.4), 0.25);
    case 6: return textureGrad(cubes, vec4(p - 0.5, -1, 1), vec3(0.5, 0, 0), vec3(0));
    default: return vec4(textureGrad(depths, vec4(p, 1, 0.6), vec2(0), vec2(0)));
    }
}

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID);
    imageStore(target, at, shade(at.x / 16 + at.y / 16 * 4, (at % 16 + 0.5) / 16));
}
