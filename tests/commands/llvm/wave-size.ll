; The target decides the wave size. Code that was made for another, and can tell, gets a warning.
; $ compile %s --target gfx1100 -o %t/a
; > warning: this was made for waves of 64 lanes, and is compiled for 32
; > --wave 64
; $ compile %s --target gfx1100 --wave 64 -o %t/a
; ! warning
; $ compile %s --target gfx900 -o %t/a
; ! warning

define amdgpu_kernel void @last(ptr addrspace(1) %out) "target-features"="+dpp,+wavefrontsize64" {
  %own = call i32 @llvm.amdgcn.workitem.id.x()
  %last = call i32 @llvm.amdgcn.readlane.i32(i32 %own, i32 63)
  store i32 %last, ptr addrspace(1) %out
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.readlane.i32(i32, i32)
