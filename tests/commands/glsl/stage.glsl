#version 450
// $1 compile %s --target vulkan1.3 -o %t/a
// > cannot tell which stage
// $ compile %s -fshader-stage=compute --target-env=vulkan1.0 -c -O -S -o -
// > Version: 1.0
// > OpEntryPoint GLCompute
void main() {}
