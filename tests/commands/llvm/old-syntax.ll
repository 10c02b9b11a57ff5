; Typed pointers, constant expressions and debug information, as older releases print them.
; job {"groups": [1, 1, 1], "group_size": [1, 1, 1], "args": [{"size": 8}]}
; = 0 u32: 30 98

source_filename = "old.cl"
target triple = "amdgcn-amd-amdhsa"
$pick = comdat any
@table = internal addrspace(4) constant [3 x i32] [i32 10, i32 20, i32 30], section ".rodata", align 4, !dbg !1
@"a name" = private addrspace(4) constant [3 x i8] c"a\62\00"

define linkonce_odr hidden fastcc signext i8 @pick(i32 noundef) unnamed_addr #0 comdat {
  getelementptr inbounds [3 x i8], [3 x i8] addrspace(4)* @"a name", i32 0, i32 %0
  %3 = load i8, i8 addrspace(4)* %2, align 1, !range !2
  ret i8 %3
}

define protected amdgpu_kernel void @old(i32 addrspace(1)* nocapture %out) local_unnamed_addr #0 !dbg !1 {
  call void @llvm.dbg.value(metadata i32 addrspace(1)* %out, metadata !1, metadata !DIExpression()), !dbg !3
    #dbg_value(i32 0, !1, !DIExpression(DW_OP_plus_uconst, 3), !3)
  %last = load i32, i32 addrspace(4)* getelementptr inbounds ([3 x i32], [3 x i32] addrspace(4)* @table, i64 0, i64 2)
  store i32 %last, i32 addrspace(1)* %out
  %letter = tail call fastcc signext i8 (i32) @pick(i32 noundef 1) #0
  %wide = sext i8 %letter to i32
  %next = getelementptr i32, i32 addrspace(1)* %out, i64 1
  store i32 %wide, i32 addrspace(1)* %next
  ret void
}

declare void @llvm.dbg.value(metadata, metadata, metadata)
attributes #0 = { nounwind alignstack=4 memory(argmem: read) "target-cpu"="gfx900" }
!1 = distinct !DISubprogram(name: "old", line: 1, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, retainedNodes: !{})
!2 = !{i8 0, i8 100}
!3 = !DILocation(line: 1, column: 2, scope: !1)
