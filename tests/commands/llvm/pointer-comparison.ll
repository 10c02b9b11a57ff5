; $ compile %s --target spirv64v1.4-unknown-unknown --emit asm -o -
; > OpPtrEqual
; $ compile %s --target spirv64v1.3-unknown-unknown --emit asm -o -
; > OpConvertPtrToU
; ! OpPtrEqual
; $ compile %s --target spirv32v1.4-unknown-unknown --translator-compatibility-mode --emit asm -o -
; > Physical32 OpenCL
; > OpConvertPtrToU
; ! OpPtrEqual

define spir_kernel void @same(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %is_same = icmp eq ptr addrspace(1) %a, %b
  %answer = zext i1 %is_same to i32
  store i32 %answer, ptr addrspace(1) %a
  ret void
}
