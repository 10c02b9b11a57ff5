#version 450
// Gradients that are given, for each dimension.
layout(binding = 0) uniform sampler2D levels;
layout(binding = 1) uniform sampler1D ramp;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform sampler2DArray layers;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    float step = exp2(floor(4 * p.y) - 4);
    switch (cell) {
    case 0: return textureGrad(levels, p, vec2(step, 0), vec2(0));
    case 1: return textureGrad(levels, p, vec2(0), vec2(0, step));
    case 2: return textureGrad(levels, p, vec2(step, -step), vec2(0.01));
    case 3: return textureGrad(levels, p, dFdx(4 * p), dFdy(2 * p));
    case 4: return textureGradOffset(levels, p, vec2(0, step), vec2(0), ivec2(-3, 2));
    case 5: return textureGrad(ramp, p.x, 0, step);
    case 6: return textureGrad(volume, p.xyx, vec3(0), vec3(0, 0, 2 * step));
    default: return textureGrad(layers, vec3(p, 4), vec2(step), vec2(0));
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
