#version 330

layout(location = 0) in vec2 position;
layout(location = 1) in vec3 color;

out vec2 place;
out vec3 tint;

vec2 turned(vec2 point, float angle) {
    float s = sin(angle), c = cos(angle);
    return vec2(c * point.x - s * point.y, s * point.x + c * point.y);
}

void main() {
    place = position;
    tint = color;
    gl_Position = vec4(turned(position, 0.25), 0.0, 1.0);
}
