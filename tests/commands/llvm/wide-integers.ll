; With n = 2^64 - 1: the closed form n * (n - 1) / 2 in 65 bits, the high word of -n * 3 in 128, a shift that crosses the
; words, and two comparisons.
; job {"groups": [1, 1, 1], "group_size": [1, 1, 1], "args": [{"type": "i32", "data": [-1, -1, 0, 0, 0, 0, 0, 0]}]}
; = 0 i32: 1 -2147483648 -3 -1 15 0 1 0

define spir_kernel void @wide(ptr addrspace(1) %p) {
  %n = load i64, ptr addrspace(1) %p
  %n65 = zext i64 %n to i65
  %less = add i65 %n65, -1
  %product = mul i65 %n65, %less
  %half = lshr i65 %product, 1
  %r0 = trunc i65 %half to i64
  %n128 = zext i64 %n to i128
  %negated = sub i128 0, %n128
  %thrice = mul i128 %negated, 3
  %high = ashr i128 %thrice, 64
  %r1 = trunc i128 %high to i64
  %raised = shl i128 %n128, 4
  %words = bitcast i128 %raised to <2 x i64>
  %r2 = extractelement <2 x i64> %words, i32 1
  %signed = sext i64 %n to i65
  %is_negative = icmp slt i65 %signed, 0
  %is_below = icmp ult i128 %n128, 18446744073709551616
  %both = and i1 %is_negative, %is_below
  %r3 = zext i1 %both to i64
  %v0 = insertelement <4 x i64> poison, i64 %r0, i32 0
  %v1 = insertelement <4 x i64> %v0, i64 %r1, i32 1
  %v2 = insertelement <4 x i64> %v1, i64 %r2, i32 2
  %v3 = insertelement <4 x i64> %v2, i64 %r3, i32 3
  store <4 x i64> %v3, ptr addrspace(1) %p, align 8
  ret void
}
