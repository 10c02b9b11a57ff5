#version 450
// Texels of integers.
layout(binding = 0) uniform usampler2D bytes;
layout(binding = 1) uniform isampler2D signs;
layout(binding = 2) uniform usampler3D volume;
layout(binding = 3) uniform isampler2DArray layers;
layout(binding = 4) uniform usamplerCube cube;
layout(binding = 5) uniform usampler2D bordered;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return texture(bytes, p) / 255.0;
    case 1: return textureLodOffset(bytes, p, 1, ivec2(1)) / 255.0;
    case 2: return (texture(signs, p) + 300) / 600.0;
    case 3: return (textureGather(signs, p, 1) + 300) / 600.0;
    case 4: return texture(volume, p.xyy) / 255.0;
    case 5: return textureGatherOffset(layers, vec3(p, 2), ivec2(1, -1), 1) / 255.0;
    case 6: return texture(cube, vec3(1, 2 * p - 1)) / 255.0;
    default: return vec4(texture(bordered, 2 * p - 0.51) % 2);
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
