#version 450
// A vertex shader that samples, fetches and asks for a size. Each instance is a strip.
layout(binding = 0) uniform sampler2D heights;
layout(binding = 1) uniform samplerBuffer palette;
layout(location = 0) out vec3 color;
void main() {
    ivec2 at = ivec2(gl_VertexIndex / 2, gl_InstanceIndex + gl_VertexIndex % 2);
    float height = floor(8 * texelFetch(heights, at, 0).r) / 64;
    gl_Position = vec4(2.0 * at / textureSize(heights, 0) - vec2(0.875, 0.75 + height), 0, 1);
    color = 0.5 * (texture(heights, at / 7.0) + texelFetch(palette, at.y % 4)).rgb;
}
