#version 450
layout(binding = 0) uniform sampler2D tile;
layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 along;
layout(location = 0) out vec4 color;

void main() {
    vec3 n = normalize(normal), light = normalize(vec3(-0.5, -0.7, -0.8));
    vec3 glaze = texture(tile, along * vec2(40, 5)).rgb;
    float shine = pow(max(dot(n, normalize(light - vec3(0, 0, 1))), 0), 50);
    color = vec4(glaze * (0.25 + 0.75 * max(dot(n, light), 0)) + 0.5 * shine, 1);
}
