; What comes before the operations of operations.txt, which finish the last function.

!0 = !{}

@lds = internal addrspace(3) global [ROWS x [64 x i8]] poison, align 64

define internal i64 @callee(i64 %value, ptr addrspace(5) %to) noinline {
  %stack = alloca i64, addrspace(5)
  store volatile i64 %value, ptr addrspace(5) %stack
  %again = load volatile i64, ptr addrspace(5) %stack
  %third = udiv i64 %again, 3
  store volatile i64 %third, ptr addrspace(5) %to
  ret i64 %again
}

define internal void @row(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %id) alwaysinline {
  %private = alloca [64 x i8], align 8, addrspace(5)
  %local = getelementptr [64 x i8], ptr addrspace(3) @lds, i32 %id
  %flat.private = addrspacecast ptr addrspace(5) %private to ptr
  %flat.local = addrspacecast ptr addrspace(3) %local to ptr
  %results = getelementptr i64, ptr addrspace(1) %out, i32 %id
  %a.at = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 0
  %b.at = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 1
  %c.at = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 2
  %bits = load i64, ptr addrspace(1) %a.at
  %a = load T, ptr addrspace(1) %a.at, align 8
  %b = load T, ptr addrspace(1) %b.at, align 8
  %c = load T, ptr addrspace(1) %c.at, align 8
