#version 450
const vec4 corners[3] = vec4[](vec4(-0.875, -0.75, 0.25, 1), vec4(1.75, -1, 1, 2), vec4(-0.5, 3.5, 3, 4));
layout(push_constant) uniform Constants { vec2 shift; float gain; };
layout(binding = 0) uniform Camera { mat4 view; };
layout(location = 0) out vec3 color;
void main() {
    gl_Position = corners[gl_VertexIndex];
    gl_Position = view * gl_Position + vec4(shift, 0, 0);
    color = vec3(0.5 * gl_VertexIndex);
}
