; $1 compile %s --target gfx1100 -o %t/a --diagnostics short
; > refused-import.ll:6:
; > elsewhere

define amdgpu_kernel void @k() {
  call void @elsewhere()
  ret void
}
declare void @elsewhere()
