#version 450
layout(location = 0) flat out ivec2 whole;
layout(location = 3) flat out float part;
void main() {
    int n = gl_VertexIndex;
    gl_Position = vec4(0.25 * (n / 2) - 0.875, 1.5 * (n % 2) - 0.75, 0, 1);
    whole = ivec2(n + 1, -37 * (n % 5));
    part = 0.5 * (n % 3);
}
