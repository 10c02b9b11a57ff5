; A size and an alignment give a type's layout, and zeros stand for one word.
; $ compile %s --target vulkan1.3 --emit asm -o -
; > 1 Offset 8
; > 2 Offset 16
; > 3 Offset 20
; > OpTypeVector %float 2

target triple = "spirv1.6-unknown-vulkan1.3-compute"
%Pair = type target("spirv.Type", float, target("spirv.Literal", 2), 23, 8, 8)
%Signed = type target("spirv.Type", target("spirv.Literal", 32), target("spirv.Literal", 1), 21, 0, 0)
%Buffer = type target("spirv.VulkanBuffer", [0 x { float, %Pair, %Signed, float }], 12, 1)

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %buffer = call %Buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  %element = call ptr addrspace(11) @llvm.spv.resource.getpointer(%Buffer %buffer, i32 0)
  %last = getelementptr { float, %Pair, %Signed, float }, ptr addrspace(11) %element, i32 0, i32 3
  store float 1.0, ptr addrspace(11) %last
  ret void
}

declare %Buffer @llvm.spv.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare ptr addrspace(11) @llvm.spv.resource.getpointer(%Buffer, i32)
