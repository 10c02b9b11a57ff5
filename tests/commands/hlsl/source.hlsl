// $1 compile %s --target vulkan1.3 -o %t/a
// > HLSL source is not read
// > clang --driver-mode=dxc
[numthreads(1, 1, 1)]
void main() {}
