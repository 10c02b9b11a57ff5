; `afn` gives up precision, but a power keeps its negative bases, and a remainder its large quotients.
; job {"groups": [1, 1, 1], "group_size": [1, 1, 1], "args": [{"type": "f32", "data": [-2, 3, 0, 1e10]}]}
; = 0 f32: -8 -8 1 1

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @fast(ptr addrspace(1) %data) {
  %given = load <4 x float>, ptr addrspace(1) %data
  %negative = extractelement <4 x float> %given, i32 0
  %three = extractelement <4 x float> %given, i32 1
  %zero = extractelement <4 x float> %given, i32 2
  %large = extractelement <4 x float> %given, i32 3
  %a = call afn float @llvm.pow.f32(float %negative, float %three)
  %b = call fast float @_Z3powff(float %negative, float %three)
  %c = call afn float @_Z3powff(float %zero, float %zero)
  %d = call afn float @_Z4fmodff(float %large, float %three)
  %v0 = insertelement <4 x float> poison, float %a, i32 0
  %v1 = insertelement <4 x float> %v0, float %b, i32 1
  %v2 = insertelement <4 x float> %v1, float %c, i32 2
  %v3 = insertelement <4 x float> %v2, float %d, i32 3
  store <4 x float> %v3, ptr addrspace(1) %data
  ret void
}

declare float @llvm.pow.f32(float, float)
declare float @_Z3powff(float, float)
declare float @_Z4fmodff(float, float)
