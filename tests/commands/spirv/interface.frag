// Names, signedness, unused resources, unset constants and instructions that the IR only carries all survive.
// $ compile %s --target vulkan1.2 --spec 2=5 --emit asm -o -
// > OpName %bias "bias"
// > OpName %unused "unused"
// > OpDecorate %bias SpecId 1
// > %bias = OpSpecConstant %int -4
// > OpVariable %_ptr_Input_v2int Input
// > OpSampledImage
// > OpImageSampleImplicitLod %v4int
// ! SpecId 2
// ! OpLine
// $ compile %s --target vulkan1.2 -g --emit asm -o -
// > OpString "interface.frag"
// > OpLine
// >  28 0
#version 450
layout(constant_id = 1) const int bias = -4;
layout(constant_id = 2) const int scale = 1;
layout(binding = 0) uniform itexture2D image;
layout(binding = 1) uniform sampler filtering;
layout(binding = 2) uniform Unused { mat2 matrix; } unused;
layout(location = 0) in vec2 place;
layout(location = 1) flat in ivec2 shift;
layout(location = 0) out ivec4 colour;

void main() {
    if (shift.x < 0) discard;
    colour = texture(isampler2D(image, filtering), place) * scale;
    colour.xy += shift + bias;
}
