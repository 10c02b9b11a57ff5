; The argument is a private copy, which a load through a constant pointer would miss.
; $1 compile %s --target spirv64 -o %t/a --diagnostics short
; > refused-byref-address.ll:13:
; > keeping the address of a `byref` argument or of private memory as a constant pointer is not supported
target triple = "amdgcn-amd-amdhsa"

define internal i32 @read(ptr addrspace(4) %from) {
  %value = load i32, ptr addrspace(4) %from
  ret i32 %value
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) byref({ i32, i32 }) %pair) {
  %value = call i32 @read(ptr addrspace(4) %pair)
  store i32 %value, ptr addrspace(1) %out
  ret void
}
