; Without its optimizer clang passes a register, and the handle itself, through memory, in any block.
; job {"groups": [1, 1, 1], "args": [{"set": 0, "binding": 3, "size": 4}]}
; = 0 u32: 7
; $ compile %s --target vulkan1.3 -O0 -o %t/a

target triple = "dxil-pc-shadermodel6.0-compute"
%Handle = type target("dx.RawBuffer", i32, 1, 0)
%class.Buffer = type { %Handle }

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %register = alloca i32
  %made = alloca %class.Buffer
  %copy = alloca %class.Buffer
  br label %later
later:
  call void @llvm.lifetime.start.p0(ptr %register)
  store i32 3, ptr %register
  %number = load i32, ptr %register
  %handle = call %Handle @llvm.dx.resource.handlefrombinding(i32 0, i32 %number, i32 1, i32 0, ptr null)
  store %Handle poison, ptr %made
  store %Handle %handle, ptr %made
  call void @llvm.memcpy.p0.p0.i32(ptr %copy, ptr %made, i32 4, i1 false)
  %again = load %Handle, ptr %copy
  %place = call ptr @llvm.dx.resource.getpointer(%Handle %again, i32 0)
  store i32 7, ptr %place
  ret void
}

declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare %Handle @llvm.dx.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare ptr @llvm.dx.resource.getpointer(%Handle, i32)
