#version 450
// Each filter, where it magnifies and where it minifies, and gamma before the filter.
layout(binding = 0) uniform sampler2D nearest;
layout(binding = 1) uniform sampler2D linear;
layout(binding = 2) uniform sampler2D mixed;
layout(binding = 3) uniform sampler2D gamma;
layout(binding = 4) uniform sampler2D counted;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return texture(nearest, p);
    case 1: return texture(linear, p);
    case 2: return texture(mixed, p);
    case 3: return texture(mixed, 3 * p + 0.02);
    case 4: return texture(gamma, p);
    case 5: return texture(linear, 3 * p);
    case 6: return textureLod(counted, 10 * p - 1, 0);
    default: return texture(linear, p.yx).bgra;
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
