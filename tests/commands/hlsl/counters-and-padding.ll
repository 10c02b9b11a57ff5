; A constant buffer's array has 16 bytes an element, and a member may follow in its last row. The buffer without a
; register and its counter take the free bindings 0 and 2.
; job {"groups": [1, 1, 1], "args": [{"set": 0, "binding": 0, "size": 16}, {"set": 0, "binding": 1, "type": "u32", "data": [1, 0, 0, 0, 2, 0, 0, 0, 3, 40]}, {"set": 0, "binding": 2, "type": "u32", "data": [2]}]}
; = 0 u32: 0 0 47 0
; = 2 u32: 3
; $ compile %s --target vulkan1.3 -o %t/a

target triple = "dxil-pc-shadermodel6.6-compute"
%Out = type target("dx.RawBuffer", i32, 1, 0)
%Padded = type <{ i32, target("dx.Padding", 12) }>
%Constants = type target("dx.CBuffer", <{ <{ [2 x <{ i32, target("dx.Padding", 12) }>], i32 }>, i32 }>)

@handle = global %Constants poison
@steps = external addrspace(2) global <{ [2 x <{ i32, target("dx.Padding", 12) }>], i32 }>
@base = external addrspace(2) global i32

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %constants = call %Constants @llvm.dx.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr null)
  store %Constants %constants, ptr @handle
  %out = call %Out @llvm.dx.resource.handlefromimplicitbinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  %slot = call i32 @llvm.dx.resource.updatecounter(%Out %out, i8 1)
  %length = call i32 @llvm.dx.resource.getdimensions.x(%Out %out)
  %at_step = getelementptr %Padded, ptr addrspace(2) @steps, i32 %slot
  %step = load i32, ptr addrspace(2) %at_step
  %base = load i32, ptr addrspace(2) @base
  %partial = add i32 %step, %base
  %sum = add i32 %partial, %length
  %place = call ptr @llvm.dx.resource.getpointer(%Out %out, i32 %slot)
  store i32 %sum, ptr %place
  ret void
}

declare %Constants @llvm.dx.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare %Out @llvm.dx.resource.handlefromimplicitbinding(i32, i32, i32, i32, ptr)
declare i32 @llvm.dx.resource.updatecounter(%Out, i8)
declare i32 @llvm.dx.resource.getdimensions.x(%Out)
declare ptr @llvm.dx.resource.getpointer(%Out, i32)
!hlsl.cbs = !{!0}
!0 = !{ptr @handle, ptr addrspace(2) @steps, ptr addrspace(2) @base}
