#version 450
// 3D images.
layout(binding = 0) uniform sampler3D volume;
layout(binding = 1) uniform sampler3D nearest;
layout(binding = 2) uniform sampler3D walled;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return texture(volume, vec3(p, 0.25));
    case 1: return texture(volume, vec3(0.3, p));
    case 2: return texture(volume, vec3(p, p.x - p.y));
    case 3: return texture(volume, 4 * vec3(p, 0.1));
    case 4: return textureLod(volume, p.xyy, 1.5);
    case 5: return texture(nearest, p.yxx);
    case 6: return texture(walled, vec3(p, 2 * p.x - 0.5));
    default: return texture(volume, vec3(2 * p, 0.7), 1);
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
