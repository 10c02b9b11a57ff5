#version 450
layout(location = 0) in vec4 position;
layout(location = 1) in vec4 a;
layout(location = 2) in vec4 b;
layout(location = 3) in ivec2 c;
layout(location = 4) in vec4 d;
layout(location = 0) out vec3 color;
void main() {
    gl_Position = position;
    color = vec3(a.r * a.a, 0.5 + 0.5 * b.g * b.a, (c.x + c.y) / 256.0 + 0.5) * d.rgb;
}
