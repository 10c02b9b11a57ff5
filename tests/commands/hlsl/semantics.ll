; Each invocation writes 100 * SV_GroupID.x + 10 * SV_GroupThreadID.y + SV_GroupIndex at its SV_DispatchThreadID.
; job {"groups": [2, 1, 1], "args": [{"set": 0, "binding": 0, "size": 32}]}
; = 0 u32: 0 1 100 101 12 13 112 113
; $ compile %s --target vulkan1.3 --emit asm -o -
; > LocalSize 2 2 1
; > BuiltIn

target triple = "dxil-pc-shadermodel6.0-compute"
%Bytes = type target("dx.RawBuffer", i8, 1, 0)

define void @main() #0 {
  %out = call %Bytes @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  %x = call i32 @llvm.dx.thread.id(i32 0)
  %y = call i32 @llvm.dx.thread.id(i32 1)
  %group = call i32 @llvm.dx.group.id(i32 0)
  %row = call i32 @llvm.dx.thread.id.in.group(i32 1)
  %index = call i32 @llvm.dx.flattened.thread.id.in.group()
  %units = call i32 @llvm.dx.umad.i32(i32 %row, i32 10, i32 %index)
  %value = call i32 @llvm.dx.umad.i32(i32 %group, i32 100, i32 %units)
  %word = call i32 @llvm.dx.umad.i32(i32 %y, i32 4, i32 %x)
  %offset = shl i32 %word, 2
  call void @llvm.dx.resource.store.rawbuffer(%Bytes %out, i32 %offset, i32 poison, i32 %value)
  ret void
}

declare %Bytes @llvm.dx.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare void @llvm.dx.resource.store.rawbuffer(%Bytes, i32, i32, i32)
declare i32 @llvm.dx.thread.id(i32)
declare i32 @llvm.dx.group.id(i32)
declare i32 @llvm.dx.thread.id.in.group(i32)
declare i32 @llvm.dx.flattened.thread.id.in.group()
declare i32 @llvm.dx.umad.i32(i32, i32, i32)
attributes #0 = { "hlsl.numthreads"="2,2,1" "hlsl.shader"="compute" }
