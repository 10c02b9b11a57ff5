; $1 compile %s --target gfx1100 -o %t/a --diagnostics short
; > refused-indirect-call.ll:6:
; > an indirect call is not supported

define amdgpu_kernel void @k(ptr %f) {
  call void %f()
  ret void
}
