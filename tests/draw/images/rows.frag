#version 450
// 1D images and arrays of them, which GFX9 addresses as 2D.
layout(binding = 0) uniform sampler1D ramp;
layout(binding = 1) uniform sampler1DArray rows;
layout(binding = 2) uniform sampler1D bordered;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return texture(ramp, 0.5 * p.x);
    case 1: return texture(ramp, 2 * p.x);
    case 2: return texture(ramp, 2 * p.x, 1);
    case 3: return textureLod(ramp, p.x, floor(8 * p.y) / 2);
    case 4: return texture(rows, vec2(p.x, 12 * p.y - 2));
    case 5: return texture(rows, vec2(4 * p.x, 8 * p.y));
    case 6: return textureGrad(rows, vec2(p.x, 3), 0.25, 0);
    default: return texture(bordered, 2 * p.x - 0.5);
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
