; A store to one component of a typed buffer keeps the others.
; $ compile %s --target vulkan1.3 --emit asm -o -
; > OpTypeImage %int Buffer 2 0 0 2 Unknown
; > OpImageRead
; > OpImageWrite
; $ compile %s --target gfx1100 --emit asm -o -
; > buffer_load_format_xyzw
; > buffer_store_format_xyzw

target triple = "dxil-pc-shadermodel6.0-compute"
%Texels = type target("dx.TypedBuffer", <4 x i32>, 1, 0, 1)

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %texels = call %Texels @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  %texel = call ptr @llvm.dx.resource.getpointer(%Texels %texels, i32 3)
  %green = getelementptr i32, ptr %texel, i32 1
  store i32 -7, ptr %green
  ret void
}

declare %Texels @llvm.dx.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare ptr @llvm.dx.resource.getpointer(%Texels, i32)
