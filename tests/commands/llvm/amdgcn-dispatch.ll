; clang finds a dispatch's sizes in two structures. Rare atomics become loops.
; job {"groups": [3, 1, 1], "group_size": [4, 2, 1], "args": [{"size": 20}]}
; = 0 u32: 131076 12 3 4 4

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @sizes(ptr %out) {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %implicit = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %at_group = getelementptr i8, ptr addrspace(4) %packet, i64 4
  %x_and_y = load i32, ptr addrspace(4) %at_group
  %at_grid = getelementptr i8, ptr addrspace(4) %packet, i64 12
  %grid = load i32, ptr addrspace(4) %at_grid
  %groups = load i32, ptr addrspace(4) %implicit
  %at_size = getelementptr i16, ptr addrspace(4) %implicit, i64 6
  %short = load i16, ptr addrspace(4) %at_size
  %size = zext i16 %short to i32
  %v0 = insertelement <4 x i32> poison, i32 %x_and_y, i32 0
  %v1 = insertelement <4 x i32> %v0, i32 %grid, i32 1
  %v2 = insertelement <4 x i32> %v1, i32 %groups, i32 2
  %v3 = insertelement <4 x i32> %v2, i32 %size, i32 3
  store <4 x i32> %v3, ptr %out, align 4
  %counter = getelementptr i32, ptr %out, i64 4
  %old = atomicrmw uinc_wrap ptr %counter, i32 9 syncscope("agent") monotonic, align 4
  ret void
}

declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
