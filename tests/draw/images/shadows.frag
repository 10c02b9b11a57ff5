#version 450
// Comparison for each dimension and way of choosing the level.
layout(binding = 0) uniform sampler2DShadow depths;
layout(binding = 1) uniform sampler1DShadow row;
layout(binding = 2) uniform sampler2DArrayShadow layers;
layout(binding = 3) uniform samplerCubeShadow cube;
layout(binding = 4) uniform samplerCubeArrayShadow cubes;
layout(binding = 5) uniform sampler1DArrayShadow rows;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    vec2 turn = (p - 0.5) * vec2(6.2, 3) + vec2(0.03, 0.02);
    vec3 ray = vec3(cos(turn.y) * sin(turn.x), -sin(turn.y), cos(turn.y) * cos(turn.x));
    switch (cell) {
    case 0: return vec4(texture(depths, vec3(p, 0.5), 2));
    case 1: return vec4(textureLod(depths, vec3(p, 0.6), 0.5));
    case 2: return vec4(textureGrad(depths, vec3(p, 0.6), vec2(0.25, 0), vec2(0)));
    case 3: return vec4(texture(row, vec3(p.x, 0, p.y)));
    case 4: return vec4(texture(layers, vec4(p, 3, 0.6)));
    case 5: return vec4(texture(cube, vec4(ray, 0.4)));
    case 6: return vec4(texture(cubes, vec4(ray, 1), 0.4));
    default: return vec4(texture(rows, vec3(p.x, floor(8 * p.y), 0.5)));
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
