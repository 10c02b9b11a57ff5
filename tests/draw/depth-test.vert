#version 450
layout(location = 0) out vec3 color;
void main() {
    int corner = gl_VertexIndex % 3;
    vec2 place = vec2[](vec2(-0.875, -0.75), vec2(0.875, -0.25), vec2(-0.25, 0.875))[corner];
    gl_Position = gl_VertexIndex < 3 ? vec4(place, 0.5, 1) : vec4(-place.yx, 0.21 + 0.33 * corner, 1);
    color = vec3(gl_VertexIndex < 3, gl_VertexIndex >= 3, 0.5 * corner);
}
