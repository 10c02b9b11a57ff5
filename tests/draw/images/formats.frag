#version 450
// One picture in eight formats.
layout(binding = 0) uniform sampler2D formats[8];
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return texture(formats[0], p);
    case 1: return texture(formats[1], p);
    case 2: return texture(formats[2], p);
    case 3: return texture(formats[3], p);
    case 4: return texture(formats[4], p);
    case 5: return texture(formats[5], p);
    case 6: return texture(formats[6], p);
    default: return texture(formats[7], p);
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
