; In LDS and scratch `null` is address 0, as it is for llc. What points to nothing is a cast of the generic one.
; on gfx600 gfx900 gfx1100 cypress
; job {"groups": [1, 1, 1], "group_size": [1, 1, 1], "args": [{"type": "u32", "data": [3, 9, 9, 9, 9, 9]}]}
; = 0 u32: 12 3 0 0 0 1

target triple = "amdgcn-amd-amdhsa"

@shared = addrspace(3) global [4 x i32] poison

define amdgpu_kernel void @nulls(ptr addrspace(1) %out) {
  %three = load i32, ptr addrspace(1) %out
  %in_lds = getelementptr i32, ptr addrspace(3) null, i32 %three
  %lds = ptrtoint ptr addrspace(3) %in_lds to i32
  store i32 %lds, ptr addrspace(1) %out

  %in_scratch = getelementptr i8, ptr addrspace(5) null, i32 %three
  %scratch = ptrtoint ptr addrspace(5) %in_scratch to i32
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %scratch, ptr addrspace(1) %second

  %third = getelementptr i32, ptr addrspace(1) %out, i32 2
  store {i32, [2 x ptr addrspace(3)]} zeroinitializer, ptr addrspace(1) %third

  %is_three = icmp eq i32 %three, 3
  %maybe = select i1 %is_three, ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)), ptr addrspace(3) @shared
  %is_nothing = icmp eq ptr addrspace(3) %maybe, addrspacecast (ptr null to ptr addrspace(3))
  %answer = zext i1 %is_nothing to i32
  %last = getelementptr i32, ptr addrspace(1) %out, i32 5
  store i32 %answer, ptr addrspace(1) %last
  ret void
}
