; Invocation 69 of 70, which is in the last of several subgroups, writes what it got.
; job {"groups": [1, 1, 1], "group_size": [70, 1, 1], "args": [{"size": 16}]}
; = 0 u32: 2415 2346 40 0

define spir_kernel void @collect(ptr addrspace(1) %out) {
  %wide = call i64 @_Z12get_local_idj(i32 0)
  %id = trunc i64 %wide to i32
  %sum = call i32 @_Z21work_group_reduce_addi(i32 %id)
  %before = call i32 @_Z29work_group_scan_exclusive_addi(i32 %id)
  %picked = call i32 @_Z20work_group_broadcastim(i32 %id, i64 40)
  %all = call i32 @_Z14work_group_alli(i32 %id)
  %is_last = icmp eq i32 %id, 69
  br i1 %is_last, label %write, label %end
write:
  %v0 = insertelement <4 x i32> poison, i32 %sum, i32 0
  %v1 = insertelement <4 x i32> %v0, i32 %before, i32 1
  %v2 = insertelement <4 x i32> %v1, i32 %picked, i32 2
  %v3 = insertelement <4 x i32> %v2, i32 %all, i32 3
  store <4 x i32> %v3, ptr addrspace(1) %out
  br label %end
end:
  ret void
}

declare i64 @_Z12get_local_idj(i32)
declare i32 @_Z21work_group_reduce_addi(i32)
declare i32 @_Z29work_group_scan_exclusive_addi(i32)
declare i32 @_Z20work_group_broadcastim(i32, i64)
declare i32 @_Z14work_group_alli(i32)
