#version 450
layout(location = 0) out vec3 color;
void main() {
    gl_Position = vec4(0.5 * vec2(gl_VertexIndex % 4, gl_VertexIndex / 4) - 0.734375, 0, 1);
    gl_PointSize = 1 + gl_VertexIndex % 7;
    color = vec3(gl_VertexIndex / 15.0);
}
