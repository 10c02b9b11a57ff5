// A constant that shares its id with the workgroup size is one constant, whatever its signedness.
// $ compile %s --target vulkan1.0 -o %t/old.spv
// $ info %t/old.spv
// > workgroup size 1 (constant 0) x 1 x 1
// > constant 0: i32 width = 1
// ! constant 0: u32
#version 450
layout(constant_id = 0) const int width = 1;
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Data { int values[]; };
void main() { values[gl_LocalInvocationIndex] = width; }
