// `precise` takes away the freedom to fuse, and only where it stands.
// $ compile %s --target vulkan1.3 --emit ir -o -
// > fmul[approximate]
// > [fuse, reassociate, approximate, no_signed_zero]
// $ compile %s --target vulkan1.3 --emit asm -o -
// > NoContraction
// > NoContraction
// > OpFMul
// > OpFAdd
#version 450
layout(binding = 0) buffer Data { vec4 f; vec2 g; };

void main() {
    precise float exact = f.x * f.y + f.z;
    f.w = exact;
    g.x = g.x - g.y;
}
