// Rules select AMD's three-operand instructions only where the extension is allowed.
// $ compile %s --target vulkan1.3 --emit asm -o -
// ! 3AMD
// $ compile %s --target vulkan1.3 --spirv-ext=khr --emit asm -o -
// ! 3AMD
// $ compile %s --target vulkan1.3 --spirv-ext=+SPV_AMD_shader_trinary_minmax -o %t/a.spv
// $ dis %t/a.spv
// > OpExtension "SPV_AMD_shader_trinary_minmax"
// > FMin3AMD
// > UMax3AMD
// > SMid3AMD
// $ compile %s --target spirv-amd-vulkan1.3 --emit asm -o -
// > FMin3AMD
// $ compile %t/a.spv --target vulkan1.3 --spirv-ext=khr --emit asm -o -
// > FMin
// ! 3AMD
#version 450
layout(binding = 0) buffer Data { vec4 f; uvec4 u; ivec4 s; };

void main() {
    f.w = min(min(f.x, f.y), f.z);
    u.w = max(u.x, max(u.y, u.z));
    int x = s.x, y = s.y;
    s.w = max(min(x, y), min(max(x, y), s.z));
}
