#version 450
// 2D arrays. A layer is rounded to the nearest even one, and clamped.
layout(binding = 0) uniform sampler2DArray layers;
layout(binding = 1) uniform sampler2DArray later;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return texture(layers, vec3(p, 0));
    case 1: return texture(layers, vec3(p, 12 * p.x - 3));
    case 2: return texture(layers, vec3(p, floor(8 * p.y) - 0.5));
    case 3: return texture(layers, vec3(4 * p, 5));
    case 4: return texture(layers, vec3(2 * p, 1), 1);
    case 5: return textureLod(layers, vec3(p, 3), 1.25);
    case 6: return texture(later, vec3(p, 0));
    default: return texture(later, vec3(p, 8 * p.x - 2));
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
