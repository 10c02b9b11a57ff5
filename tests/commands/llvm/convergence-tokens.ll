; Lanes leave the loop in pairs. A sum that is tied to the loop's token sees one pair, and a sum after it sees all four.
; job {"groups": [1, 1, 1], "group_size": [4, 1, 1], "args": [{"size": 32}]}
; = 0 u32: 1 6 1 6 5 6 5 6

define spir_kernel void @pairs(ptr addrspace(1) %out) {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  %lane = call i32 @llvm.spv.thread.id.i32(i32 0)
  %pair = lshr i32 %lane, 1
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  %inner = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  %next = add i32 %i, 1
  %leaves = icmp eq i32 %i, %pair
  br i1 %leaves, label %inside, label %head
inside:
  %few = call i32 @llvm.spv.wave.reduce.sum.i32(i32 %lane) [ "convergencectrl"(token %inner) ]
  br label %after
after:
  %all = call i32 @llvm.spv.wave.reduce.sum.i32(i32 %lane) [ "convergencectrl"(token %outer) ]
  %first = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %lane, i32 0
  %second = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %lane, i32 1
  store i32 %few, ptr addrspace(1) %first
  store i32 %all, ptr addrspace(1) %second
  ret void
}

declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
declare i32 @llvm.spv.thread.id.i32(i32)
declare i32 @llvm.spv.wave.reduce.sum.i32(i32)
