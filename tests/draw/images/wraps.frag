#version 450
// Each wrap mode and border.
layout(binding = 0) uniform sampler2D modes[8];
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    vec2 q = 3 * p - 1.2;
    switch (cell) {
    case 0: return texture(modes[0], q);
    case 1: return texture(modes[1], q);
    case 2: return texture(modes[2], q);
    case 3: return texture(modes[3], q);
    case 4: return texture(modes[4], q);
    case 5: return texture(modes[5], q);
    case 6: return texture(modes[6], q);
    default: return texture(modes[7], q);
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
