; $1 compile %s --target gfx1100 -o %t/a --diagnostics short
; > refused-assembly.ll:6:
; > inline assembly is not supported

define amdgpu_kernel void @k() {
  call void asm sideeffect "s_nop 0", "~{memory}"()
  ret void
}
