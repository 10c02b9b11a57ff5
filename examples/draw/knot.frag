#version 450
layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 along;
layout(location = 0) out vec4 color;

void main() {
    vec3 n = normalize(normal), light = normalize(vec3(-0.5, -0.7, -0.8));
    vec3 hue = 0.55 + 0.45 * cos(6.2831853 * (along.x + vec3(0, 0.33, 0.67)));
    float band = 48 * along.x + 2 * along.y;
    float line = smoothstep(0, 1.5 * fwidth(band), abs(fract(band) - 0.5));
    float shine = pow(max(dot(n, normalize(light - vec3(0, 0, 1))), 0), 50);
    color = vec4(hue * (0.6 + 0.4 * line) * (0.25 + 0.75 * max(dot(n, light), 0)) + 0.6 * shine, 1);
}
