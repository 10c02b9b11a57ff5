#version 450
layout(location = 0) in vec4 position;
layout(location = 1) in vec3 a;
layout(location = 2) in vec2 b;
layout(location = 3) in uint c;
layout(location = 4) in float d;
layout(location = 0) out vec3 color;
void main() {
    gl_Position = position;
    color = vec3(a.x * a.z, 0.5 + 0.5 * b.y, (c + d) / 60000);
}
