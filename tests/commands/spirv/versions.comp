// Going down in version rewrites storage classes, interface lists, OpCopyLogical, LocalSizeId and selects.
// $ compile %s --target spv1.6 -o %t/new.spv
// $ dis %t/new.spv
// > OpEntryPoint GLCompute %main "main" %data
// > OpExecutionModeId %main LocalSizeId
// > OpSelect %Pair
// > OpCopyLogical
// ! BufferBlock
// $ compile %t/new.spv --target vulkan1.0 --emit asm -o -
// > Version: 1.0
// > OpExecutionMode %main LocalSize 2 1 1
// > BufferBlock
// > BuiltIn WorkgroupSize
// > OpVariable %_ptr_Uniform_Data Uniform
// ! "main" %data
// ! OpCopyLogical
// ! OpSelect %Pair
// $ compile %t/new.spv --target vulkan1.0 --spirv-ext=+SPV_KHR_storage_buffer_storage_class --emit asm -o -
// > OpExtension "SPV_KHR_storage_buffer_storage_class"
// ! BufferBlock
// $ compile %t/new.spv --target vulkan1.1 --emit asm -o -
// > Version: 1.3
// > StorageBuffer
// ! OpExtension
// $ compile %t/new.spv --target spirv-unknown-vulkan1.2-compute --emit asm -o -
// > Version: 1.5
// $ compile %t/new.spv --target spirv1.4-unknown-vulkan1.3-compute --emit asm -o -
// > Version: 1.4
// job {"groups": [1, 1, 1], "args": [{"set": 0, "binding": 0, "type": "i32", "data": [1, 2, 3, 4, 0, 0, 0, 0]}]}
// through vulkan1.0 vulkan1.2 vulkan1.4
// = 0 i32: 1 2 3 4 1 2 3 4
#version 450
layout(local_size_x = 2, local_size_x_id = 0) in;
struct Pair { int first; int second; };
layout(binding = 0) buffer Data { Pair pairs[]; } data;

void main() {
    uint id = gl_LocalInvocationIndex;
    Pair one = data.pairs[0], other = data.pairs[1];
    data.pairs[2 + id] = id == 0 ? one : other;
}
