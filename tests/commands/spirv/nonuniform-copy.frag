#version 450
// Here glslang marks only a copy of the sampled image, and the mark must outlive the copy.
// $ compile %s --target vulkan1.3 --emit asm -o -
// > OpCapability ShaderNonUniform
// > OpDecorate
// > NonUniform
// > OpSampledImage
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D pictures[3];
layout(binding = 1) uniform sampler how;
layout(location = 0) flat in int which;
layout(location = 0) out vec4 target;
void main() { target = textureLod(nonuniformEXT(sampler2D(pictures[which], how)), vec2(0.5), 0); }
