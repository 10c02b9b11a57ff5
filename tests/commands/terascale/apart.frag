#version 450
// Stages that were compiled apart meet only in the draw, which says what does not fit.
// $ compile old-style.vert --target cypress -w -o %t/needy.elf
// $ compile ../../draw/default.vert --target cypress -o %t/vertex.elf
// $ compile %s --target cypress -o %t/fragment.elf
// $ draw %t/vertex.elf %t/fragment.elf -o %t/a.png
// > warning: the vertex shader has no output for the input at location 7
// $1 draw %t/needy.elf %t/fragment.elf -o %t/a.png
// > and the scene has none
layout(location = 7) in vec4 tint;
layout(location = 0) out vec4 target;

void main() { target = tint; }
