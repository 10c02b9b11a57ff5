#version 450
// Texels of 64 bits.
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_image_int64 : require
layout(local_size_x = 8) in;
layout(binding = 0, r64ui) uniform u64image2D tile;
layout(binding = 1, r64i) uniform i64image1D row;
layout(binding = 2) buffer Results { uint64_t results[][2]; };

void main() {
    int n = int(gl_LocalInvocationIndex);
    uint64_t wide = 0x12345678fedcba98ul * n;
    results[n][0] = imageLoad(tile, ivec2(n, 0)).x;
    imageStore(tile, ivec2(n, 1), u64vec4(wide));
    imageAtomicAdd(tile, ivec2(n / 4, 2), wide);
    results[n][1] = imageAtomicCompSwap(tile, ivec2(n, 4), 20ul + 30 * n, wide);
    imageAtomicMin(row, n / 4, int64_t(wide) << 3);
}
