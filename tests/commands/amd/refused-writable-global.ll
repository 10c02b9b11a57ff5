; The store's pointer is neither global by itself, but may be either.
; $1 compile %s --target gfx900 -o %t/a
; > a kernel's own globals must be constant
target triple = "amdgcn-amd-amdhsa"

@first = addrspace(1) global i32 5
@second = addrspace(1) global i32 6

define amdgpu_kernel void @write(i1 %which) {
  %place = select i1 %which, ptr addrspace(1) @first, ptr addrspace(1) @second
  store i32 9, ptr addrspace(1) %place
  ret void
}
