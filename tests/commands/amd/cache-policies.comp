#version 450
// What llc sets for the scope of a device, and on GFX6 what Mesa sets for a store that may be narrow.
// $ compile %s --target gfx600 --emit asm -o -
// > unorm glc
// > unorm glc
// > unorm glc
// $ compile %s --target gfx90a --emit asm -o -
// > image_load
// > unorm glc
// > image_store
// $ compile %s --target gfx1030 --emit asm -o -
// > unorm glc dlc
// $ compile %s --target gfx1100 --emit asm -o -
// > unorm glc
// ! dlc
// $ compile %s --target gfx1200 --emit asm -o -
// > image_load
// > scope:SCOPE_DEV
// > image_store
// > scope:SCOPE_DEV
layout(local_size_x = 1) in;
layout(binding = 0, r8) uniform coherent image2D watched;
layout(binding = 1, r8) uniform image2D own;

void main() {
    vec4 texel = imageLoad(watched, ivec2(0));
    imageStore(watched, ivec2(1), texel);
    imageStore(own, ivec2(1), texel);
}
