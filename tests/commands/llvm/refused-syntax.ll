; $1 compile %s --target gfx1100 -o %t/a --diagnostics short
; > refused-syntax.ll:6:19
; > expected `,`, found `1`

define spir_kernel void @k(i32 %x) {
  %y = add i32 %x 1
  ret void
}
