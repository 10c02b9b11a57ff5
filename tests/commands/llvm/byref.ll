; A struct that clang passes in the argument segment is a by-value parameter, and is read from that copy.
; $ compile %s --target spirv64 --emit asm -o -
; > OpDecorate %pair FuncParamAttr ByVal
; > OpTypePointer Function %uint

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) byref({ i32, i32 }) %pair) {
  %second = getelementptr i8, ptr addrspace(4) %pair, i64 4
  %value = load i32, ptr addrspace(4) %second
  store i32 %value, ptr addrspace(1) %out
  ret void
}
