; $1 compile %s --target gfx1100 -o %t/a --diagnostics short
; > refused-undominated.ll:11:
; > `%x` is not defined on every path to this use

define spir_kernel void @k(i1 %c, ptr addrspace(1) %p) {
  br i1 %c, label %some, label %join
some:
  %x = load i32, ptr addrspace(1) %p
  br label %join
join:
  store i32 %x, ptr addrspace(1) %p
  ret void
}
