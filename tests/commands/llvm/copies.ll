; A workgroup gathers every other word, and one invocation then moves them up by one, in place.
; job {"groups": [1, 1, 1], "group_size": [2, 1, 1], "args": [{"type": "u32", "data": [1, 2, 3, 4, 5, 6]}]}
; = 0 u32: 1 1 3 5 5 6

target triple = "spirv64"
@tile = internal addrspace(3) global [3 x i32] undef

define spir_kernel void @gather(ptr addrspace(1) %p) {
  %in = call target("spirv.Event") @_Z29async_work_group_strided_copyPU3AS3jPU3AS1Kjmm9ocl_event(ptr addrspace(3) @tile, ptr addrspace(1) %p, i64 3, i64 2, target("spirv.Event") zeroinitializer)
  call void @_Z17wait_group_eventsiP9ocl_event(i32 1, ptr null)
  %id = call i64 @_Z12get_local_idj(i32 0)
  %is_first = icmp eq i64 %id, 0
  br i1 %is_first, label %move, label %end
move:
  call void @llvm.memcpy.p1.p3.i64(ptr addrspace(1) align 4 %p, ptr addrspace(3) align 4 @tile, i64 12, i1 false)
  %up = getelementptr i32, ptr addrspace(1) %p, i64 1
  call void @llvm.memmove.p1.p1.i64(ptr addrspace(1) %up, ptr addrspace(1) %p, i64 12, i1 false)
  br label %end
end:
  ret void
}

declare target("spirv.Event") @_Z29async_work_group_strided_copyPU3AS3jPU3AS1Kjmm9ocl_event(ptr addrspace(3), ptr addrspace(1), i64, i64, target("spirv.Event"))
declare void @_Z17wait_group_eventsiP9ocl_event(i32, ptr)
declare i64 @_Z12get_local_idj(i32)
declare void @llvm.memcpy.p1.p3.i64(ptr addrspace(1), ptr addrspace(3), i64, i1)
declare void @llvm.memmove.p1.p1.i64(ptr addrspace(1), ptr addrspace(1), i64, i1)
