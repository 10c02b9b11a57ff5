#version 450
// A level that is given, and views that start at a later level.
layout(binding = 0) uniform sampler2D levels;
layout(binding = 1) uniform sampler2D stepped;
layout(binding = 2) uniform sampler2D later;
layout(binding = 3) uniform sampler2D made;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    float row = floor(8 * p.y) / 8;
    switch (cell) {
    case 0: return textureLod(levels, p, 0);
    case 1: return textureLod(levels, p, 2);
    case 2: return textureLod(levels, p, 6 * row - 1);
    case 3: return textureLod(stepped, p, 4 * row + 0.1);
    case 4: return textureLod(later, p, 3 * row);
    case 5: return texture(later, 4 * p);
    case 6: return textureLod(made, p, 3 * row);
    default: return textureLodOffset(made, p, 1, ivec2(1, -1));
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
