#version 450
// A read asks for the channels that are used, which then lie side by side. A texel buffer gives its first so many.
// job {"groups": [1], "args": [{"binding": 2, "size": 12}, {"binding": 0, "image": {"format": "r32g32b32a32_uint", "size": [1]}, "type": "u32", "data": [1, 2, 3, 4]}, {"binding": 1, "texel_buffer": "r32g32b32a32_uint", "type": "u32", "data": [5, 6, 7, 8]}]}
// = 0 u32: 4 2 7
// $ compile %s --target gfx1030 --emit asm -o -
// > dmask:0xa dim:SQ_RSRC_IMG_1D
// > buffer_load_format_xyz v
// $1 compile %s --target gfx942 -o %t/a
// > gfx942 has no image instructions
// > image-channels.comp:18
layout(local_size_x = 1) in;
layout(binding = 0) uniform usampler1D row;
layout(binding = 1) uniform usamplerBuffer texels;
layout(binding = 2) buffer Out { uvec3 results; };

void main() {
    uvec3 all;
    all.xy = texelFetch(row, 0, 0).wy;
    all.z = texelFetch(texels, 0).z;
    results = all;
}
