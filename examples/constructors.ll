; What clang makes of HLSL such as this, less its attributes:
;
;   RWStructuredBuffer<uint> Out;
;   static uint Seed = pick();
;   [numthreads(1, 1, 1)] void main() { Out[0] = Seed + 2; }
;
; Both globals are set by a constructor, which has to run before the entry point.
target triple = "spirv-unknown-vulkan1.3-compute"
%Buffer = type target("spirv.VulkanBuffer", [0 x i32], 12, 1)

@Out = internal global %Buffer poison
@Seed = internal global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @initialize, ptr null }]

define internal i32 @pick() {
  ret i32 40
}

define internal void @initialize() {
  %buffer = call %Buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  store %Buffer %buffer, ptr @Out
  %seed = call i32 @pick()
  store i32 %seed, ptr @Seed
  ret void
}

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %buffer = load %Buffer, ptr @Out
  %place = call ptr addrspace(11) @llvm.spv.resource.getpointer(%Buffer %buffer, i32 0)
  %seed = load i32, ptr @Seed
  %sum = add i32 %seed, 2
  store i32 %sum, ptr addrspace(11) %place
  ret void
}

declare %Buffer @llvm.spv.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare ptr addrspace(11) @llvm.spv.resource.getpointer(%Buffer, i32)
