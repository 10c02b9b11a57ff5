; $1 compile %s --target gfx1100 -o %t/a --diagnostics short
; > refused-intrinsic.ll:6:
; > the intrinsic `llvm.amdgcn.rsq.clamp.f32` is not supported

define amdgpu_kernel void @k(float %x) {
  %y = call float @llvm.amdgcn.rsq.clamp.f32(float %x)
  ret void
}
declare float @llvm.amdgcn.rsq.clamp.f32(float)
