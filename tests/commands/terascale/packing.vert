#version 450
// A matrix times a vector takes a group for each column, and each group forwards its results to the next.
// $ compile %s --target cypress --stats json -o %t/a
// > "alu_groups":4}
// $ compile %s --target cayman --emit asm -o -
// > pv.x
// ! mov
layout(binding = 0) uniform Camera { mat4 transform; };
layout(location = 0) in vec4 position;

void main() { gl_Position = transform * position; }
