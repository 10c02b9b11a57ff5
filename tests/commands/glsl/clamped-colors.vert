#version 120
// OpenGL clamps a vertex's colours, wherever the shader returns, and no other varying.
// $ compile %s --target vulkan1.0 -w --emit ir -o -
// > store<f32> @gl_FogFragCoord, 3.0
// > load<f32x4> @gl_FrontColor
// > fclamp
// > f32x4 (0.0, 0.0, 0.0, 0.0), f32x4 (1.0, 1.0, 1.0, 1.0)
// > store<f32x4> @gl_FrontColor
// ! load<f32> @gl_FogFragCoord
// ! opsmithRaised

void main() {
    gl_Position = gl_Vertex;
    gl_FogFragCoord = 3.0;
    gl_FrontColor = vec4(0.5, 2.0, -1.0, 1.0);
    return;
}
