#version 450
// A sampler that is constructed in an argument stays the two resources that it is made of.
// $ compile %s --target vulkan1.3 --emit asm -o -
// > OpSampledImage
uniform texture2D picture;
uniform sampler filtering;
out vec4 colour;

vec4 middle(texture2D t, sampler s) { return texture(sampler2D(t, s), vec2(0.5)); }
void main() { colour = middle(picture, filtering); }
