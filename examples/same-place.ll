; An OpenCL kernel, as clang would write it: tells whether two pointers are equal.
define spir_kernel void @same_place(ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(1) %answer) {
  %same = icmp eq ptr addrspace(1) %a, %b
  %word = zext i1 %same to i32
  store i32 %word, ptr addrspace(1) %answer
  ret void
}
