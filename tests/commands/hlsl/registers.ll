; b0, t0 and u0 of one space clash until two of them are shifted.
; $ info %s
; > shader model 6.5
; > validator version 1.7
; > resource In: SRV StructuredBuffer, read-only, register t0, space1 -> set 1, binding 0
; > resource Out: UAV RWStructuredBuffer, read-write, register u0, space1 -> set 1, binding 0
; > resource Settings: CBV cbuffer, read-only, register b0, space1 -> set 1, binding 0
; $1 compile %s --target vulkan1.3 -o %t/a
; > `In` (register t0) and `Out` (register u0) both become binding 0 of set 1
; > -fvk-u-shift
; $ compile %s --target vulkan1.3 -fvk-u-shift 10 1 -fvk-b-shift 20 all -fvk-t-shift 30 0 --emit asm -o -
; > %In Binding 0
; > %Out Binding 10
; > Binding 20
; $ info %s --json -fvk-u-shift 10 1 --validator-version 1.8
; > "validator_version": "1.8"
; > "register": "u0"
; > "binding": 10
; The validator's version is kept in the IR, and must not be older than the shader model.
; $ compile %s --target vulkan1.3 -fvk-u-shift 1 1 -fvk-b-shift 2 1 --emit ir -o %t/a.ir
; $ info %t/a.ir
; > validator version 1.7
; $1 info %s --validator-version 1.4
; > validator version 1.4 is too old for shader model 6.5, which needs 1.5
; $2 info %s --validator-version 18

target triple = "dxilv1.5-unknown-shadermodel6.5-compute"
%In = type target("dx.RawBuffer", float, 0, 0)
%Out = type target("dx.RawBuffer", float, 1, 0)
%Settings = type target("dx.CBuffer", <{ float }>)

@in = private constant [3 x i8] c"In\00"
@out = private constant [4 x i8] c"Out\00"
@settings = private constant [9 x i8] c"Settings\00"
@handle = global %Settings poison
@gain = external addrspace(2) global float

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %in = call %In @llvm.dx.resource.handlefrombinding.tdx.a(i32 1, i32 0, i32 1, i32 0, ptr @in)
  %out = call %Out @llvm.dx.resource.handlefrombinding.tdx.b(i32 1, i32 0, i32 1, i32 0, ptr @out)
  %settings = call %Settings @llvm.dx.resource.handlefrombinding.tdx.c(i32 1, i32 0, i32 1, i32 0, ptr @settings)
  store %Settings %settings, ptr @handle
  %from = call ptr @llvm.dx.resource.getpointer.tdx.a(%In %in, i32 0)
  %to = call ptr @llvm.dx.resource.getpointer.tdx.b(%Out %out, i32 0)
  %x = load float, ptr %from
  %gain = load float, ptr addrspace(2) @gain
  %y = fmul float %x, %gain
  store float %y, ptr %to
  ret void
}

declare %In @llvm.dx.resource.handlefrombinding.tdx.a(i32, i32, i32, i32, ptr)
declare %Out @llvm.dx.resource.handlefrombinding.tdx.b(i32, i32, i32, i32, ptr)
declare %Settings @llvm.dx.resource.handlefrombinding.tdx.c(i32, i32, i32, i32, ptr)
declare ptr @llvm.dx.resource.getpointer.tdx.a(%In, i32)
declare ptr @llvm.dx.resource.getpointer.tdx.b(%Out, i32)
!hlsl.cbs = !{!0}
!dx.valver = !{!1}
!0 = !{ptr @handle, ptr addrspace(2) @gain}
!1 = !{i32 1, i32 7}
