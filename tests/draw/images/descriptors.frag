#version 450
// Images and samplers that are apart, passed to functions, and picked by each pixel.
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D pictures[3];
layout(binding = 1) uniform sampler samplers[2];
layout(binding = 2) uniform sampler2D both[2];
layout(binding = 3) uniform texture2D depths;
layout(binding = 4) uniform samplerShadow test;
layout(push_constant) uniform Constants { int chosen; };

vec4 look(texture2D picture, sampler how, vec2 p) { return texture(sampler2D(picture, how), p); }
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;

vec4 shade(int cell, vec2 p) {
    int n = int(8 * p.x) + int(4 * p.y);
    switch (cell) {
    case 0: return look(pictures[0], samplers[0], p);
    case 1: return look(pictures[0], samplers[1], p);
    case 2: return look(pictures[chosen], samplers[chosen - 1], p);
    case 3: return textureLod(nonuniformEXT(sampler2D(pictures[n % 3], samplers[0])), p, 0);
    case 4: return textureLod(nonuniformEXT(sampler2D(pictures[n % 3], samplers[n % 2])), p, 0);
    case 5: return texture(both[nonuniformEXT(n % 2)], p);
    case 6: return vec4(texture(sampler2DShadow(depths, test), vec3(p, 0.5)));
    default: return vec4(textureSize(both[nonuniformEXT(n % 2)], 0), 0, 16) / 16;
    }
}

void main() { target = shade(int(place.x) + 4 * int(place.y), fract(place)); }
