; Before code object version 5 the implicit arguments start with the global offset, not with the count of workgroups.
; An integer that the data layout does not name is aligned like the widest one that it does.
; job {"groups": [3, 1, 1], "group_size": [1, 1, 1], "args": [{"type": "u32", "data": [9, 9]}]}
; = 0 u32: 0 8

target datalayout = "e-p:64:64-p3:32:32-p5:32:32-i64:64-A5"
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @layouts(ptr addrspace(1) %out) {
  %implicit = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %offset = load i32, ptr addrspace(4) %implicit
  store i32 %offset, ptr addrspace(1) %out
  %wide = getelementptr {i32, i128}, ptr addrspace(1) %out, i32 0, i32 1
  %to = ptrtoint ptr addrspace(1) %wide to i32
  %from = ptrtoint ptr addrspace(1) %out to i32
  %distance = sub i32 %to, %from
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %distance, ptr addrspace(1) %second
  ret void
}

declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 400}
