; A loop with two entries: entered at the addition it gives 11, and at the doubling 15.
; job {"groups": [1, 1, 1], "args": [{"set": 0, "binding": 0, "size": 16}]}
; = 0 u32: 11 15 11 15
; $ compile %s --target vulkan1.3 -o %t/a.spv
; $ validate %t/a.spv --target vulkan1.3

target triple = "spirv1.6-unknown-vulkan1.3-compute"
%Buffer = type target("spirv.VulkanBuffer", [0 x i32], 12, 1)

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="4,1,1" {
start:
  %lane = call i32 @llvm.spv.thread.id.i32(i32 0)
  %is_odd = trunc i32 %lane to i1
  br i1 %is_odd, label %b, label %a
b:
  %before_b = phi i32 [ %after_a, %a ], [ 1, %start ]
  %after_b = shl i32 %before_b, 1
  br label %a
a:
  %before_a = phi i32 [ %after_b, %b ], [ 1, %start ]
  %after_a = add i32 %before_a, 1
  %stays = icmp ult i32 %after_a, 10
  br i1 %stays, label %b, label %end
end:
  %out = call %Buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  %place = call ptr addrspace(11) @llvm.spv.resource.getpointer(%Buffer %out, i32 %lane)
  store i32 %after_a, ptr addrspace(11) %place
  ret void
}

declare i32 @llvm.spv.thread.id.i32(i32)
declare %Buffer @llvm.spv.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare ptr addrspace(11) @llvm.spv.resource.getpointer(%Buffer, i32)
