; Nothing would write these numbers.
; $1 compile %s --target gfx900 -o %t/a
; > workgroup memory that starts as anything but zeros
; $1 compile %s --target cypress -o %t/a
; > workgroup memory that starts as anything but zeros

target triple = "amdgcn-amd-amdhsa"

@table = addrspace(3) global [2 x i32] [i32 5, i32 6]

define amdgpu_kernel void @look_up(ptr addrspace(1) %data) {
  %index = load i32, ptr addrspace(1) %data
  %place = getelementptr i32, ptr addrspace(3) @table, i32 %index
  %found = load i32, ptr addrspace(3) %place
  store i32 %found, ptr addrspace(1) %data
  ret void
}
