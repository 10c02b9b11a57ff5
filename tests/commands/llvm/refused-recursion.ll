; $1 compile %s --target gfx1100 -o %t/a --diagnostics short
; > refused-recursion.ll:6:
; > recursion, here through `ping`, is not supported

define void @pong() {
  call void @ping()
  ret void
}
define void @ping() {
  call void @pong()
  ret void
}
define amdgpu_kernel void @k() {
  call void @ping()
  ret void
}
