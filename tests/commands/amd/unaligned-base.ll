; Only the sum of the offsets is a multiple of 4, so the scalar unit cannot load it. Null is 0 as an integer.
; $ compile %s --target gfx600 -o %t/a
; job {"entry": "pick", "groups": [1], "group_size": [1, 1, 1], "args": [{"type": "u32", "data": [5, 6]}, {"size": 8}, {"by_value": true, "type": "u64", "data": [2]}]}
; = 1 u32: 6 0
; $ compile %s --target gfx1100 --emit asm -o -
; > global_load_b32
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @pick(ptr addrspace(4) %in, ptr addrspace(1) %out, i64 %bytes) {
  %moved = getelementptr i8, ptr addrspace(4) %in, i64 %bytes
  %place = getelementptr i8, ptr addrspace(4) %moved, i64 2
  %word = load i32, ptr addrspace(4) %place, align 4
  store i32 %word, ptr addrspace(1) %out
  %null = ptrtoint ptr addrspace(3) null to i32
  %second = getelementptr i32, ptr addrspace(1) %out, i64 1
  store i32 %null, ptr addrspace(1) %second
  ret void
}
