// With no flag a shader may use what its input declared or its Vulkan version includes; a list replaces both.
// $ compile %s --target vulkan1.1 -o %t/a.spv
// $ dis %t/a.spv
// > OpCapability StorageBuffer8BitAccess
// > OpExtension "SPV_KHR_8bit_storage"
// ! OpCapability Int8
// $ compile %t/a.spv --target vulkan1.2 --emit asm -o -
// ! OpExtension
// $ compile %t/a.spv --target vulkan1.1 --spirv-ext=khr -o %t/b.spv
// $1 compile %t/a.spv --target vulkan1.1 --spirv-ext=all,-SPV_KHR_8bit_storage -o %t/b.spv
// > needs SPIR-V 1.5 or SPV_KHR_8bit_storage
// $1 compile %t/a.spv --target spirv64 -o %t/b.spv
// > `main` is a shader, which spirv64 cannot hold
#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(binding = 0) buffer Data { int word; int8_t bytes[]; };

void main() { word = int(bytes[word]); }
