#version 450
// Cubes with levels, and arrays of cubes.
layout(binding = 0) uniform samplerCube cube;
layout(binding = 1) uniform samplerCubeArray cubes;
layout(binding = 2) uniform samplerCubeArray later;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    vec2 turn = (p - 0.5) * vec2(6.2, 3) + vec2(0.03, 0.02);
    vec3 ray = vec3(cos(turn.y) * sin(turn.x), -sin(turn.y), cos(turn.y) * cos(turn.x));
    switch (cell) {
    case 0: return textureLod(cube, ray, 1.5);
    case 1: return texture(cube, vec3(-1, p - 0.5), 4);
    case 2: return textureGrad(cube, vec3(2 * p - 1, -2), vec3(1, 0, 0), vec3(0));
    case 3: return textureGrad(cube, vec3(p.x - 0.5, -1, p.y - 0.5), vec3(0), vec3(0, 0, 1));
    case 4: return textureLod(cubes, vec4(ray, 1), 0);
    case 5: return textureLod(cubes, vec4(ray, 6 * p.x - 2), 1);
    case 6: return texture(cubes, vec4(p - 0.5, 1, 0.6), 3);
    default: return texture(later, vec4(ray, 0));
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
