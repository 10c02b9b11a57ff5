// What the target lacks is named, with what would allow it.
// $ compile %s --target vulkan1.1 -o %t/a.spv
// $ dis %t/a.spv
// > OpCapability GroupNonUniformArithmetic
// ! GroupNonUniformShuffle
// $1 compile %t/a.spv --target vulkan1.0 -o %t/b.spv
// > OpGroupNonUniformIAdd
// > SPIR-V 1.3
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(binding = 0) buffer Data { uint word; };

void main() {
    uint unused = subgroupShuffle(word, 1);
    word = subgroupAdd(word);
}
