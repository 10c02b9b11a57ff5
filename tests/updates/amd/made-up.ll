target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @mix(ptr addrspace(1) %out, i32 %y, i32 %z) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %either = or i32 %x, %y
  %mixed = xor i32 %either, %z
  store i32 %mixed, ptr addrspace(1) %out
  ret void
}
