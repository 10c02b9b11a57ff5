#version 450
// Each test, against a reference that equals some of the depths.
layout(binding = 0) uniform sampler2DShadow tests[8];
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    switch (cell) {
    case 0: return vec4(texture(tests[0], vec3(p, 0.5)), p, 1);
    case 1: return vec4(texture(tests[1], vec3(p, 0.5)), p, 1);
    case 2: return vec4(texture(tests[2], vec3(p, 0.5)), p, 1);
    case 3: return vec4(texture(tests[3], vec3(p, 0.5)), p, 1);
    case 4: return vec4(texture(tests[4], vec3(p, 0.5)), p, 1);
    case 5: return vec4(texture(tests[5], vec3(p, 0.5)), p, 1);
    case 6: return vec4(texture(tests[6], vec3(p, 0.5)), p, 1);
    default: return vec4(texture(tests[7], vec3(p, 0.5)), p, 1);
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
