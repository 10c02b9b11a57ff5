; The optimizer leaves integers of any width, and casts vectors of booleans to them.
; job {"groups": [1, 1, 1], "group_size": [1, 1, 1], "args": [{"type": "u32", "data": [4294967294, 0, 0, 4294967295, 0]}]}
; = 0 i32: -1 2147483647 13 -16777212 1

define spir_kernel void @odd(ptr addrspace(1) %p) {
  %x = load i32, ptr addrspace(1) %p
  %x5 = trunc i32 %x to i5
  %half = sdiv i5 %x5, 2
  %r0 = sext i5 %half to i32
  store i32 %r0, ptr addrspace(1) %p
  %x33 = zext i32 %x to i33
  %wrapped = add i33 %x33, u0x100000000
  %again = add i33 %wrapped, u0x100000000
  %shifted = lshr i33 %again, 1
  %r1 = trunc i33 %shifted to i32
  %p1 = getelementptr i32, ptr addrspace(1) %p, i64 1
  store i32 %r1, ptr addrspace(1) %p1
  %bytes = bitcast i32 %x to <4 x i8>
  %mask = icmp ne <4 x i8> %bytes, <i8 0, i8 -1, i8 0, i8 0>
  %nibble = bitcast <4 x i1> %mask to i4
  %r2 = zext i4 %nibble to i32
  %p2 = getelementptr i32, ptr addrspace(1) %p, i64 2
  store i32 %r2, ptr addrspace(1) %p2
  %p3 = getelementptr i32, ptr addrspace(1) %p, i64 3
  %low = load i24, ptr addrspace(1) %p3, align 4
  %sum = add i24 %low, 5
  store i24 %sum, ptr addrspace(1) %p3, align 4
  %is_less = icmp slt i1 true, false
  %r4 = zext i1 %is_less to i32
  %p4 = getelementptr i32, ptr addrspace(1) %p, i64 4
  store i32 %r4, ptr addrspace(1) %p4
  ret void
}
