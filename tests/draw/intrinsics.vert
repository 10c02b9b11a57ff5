#version 450
// tests/crosscheck/src/draw/intrinsics.ll does the same as this pair, in LLVM's intrinsics.
layout(location = 0) out float across;
layout(location = 1) flat out float level;
void main() {
    across = gl_VertexIndex & 1;
    level = 0.25 * (gl_VertexIndex + 1);
    gl_Position = vec4(1.75 * across - 0.875, 3.25 * (gl_VertexIndex >> 1) - 0.75, 0, 1 + (gl_VertexIndex >> 1));
}
