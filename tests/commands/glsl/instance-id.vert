#version 450
// OpenGL counts instances from 0, and Vulkan from the draw's first.
// $ compile %s --target vulkan1.0 --emit asm -o -
// > SPV_KHR_shader_draw_parameters
// > BuiltIn InstanceIndex
// > BuiltIn BaseInstance
// > OpISub
// $ compile %s -std=330 --target vulkan1.3 --emit asm -o -
// > BuiltIn BaseInstance
// > OpISub
// $ compile %s -std=310es --target vulkan1.3 --emit asm -o -
// > BuiltIn InstanceIndex
// ! BaseInstance

void main() { gl_Position = vec4(gl_InstanceID); }
