; $1 compile %s --target gfx1100 -o %t/a --diagnostics short
; > refused-cyclic-type.ll:7:
; > the type `%a` holds itself

%a = type { i32, %a }
define spir_kernel void @k() {
  %p = alloca %a
  ret void
}
