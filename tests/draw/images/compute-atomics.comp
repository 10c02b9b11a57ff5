#version 450
// Each atomic, on images of each dimension. Lanes that share a texel use operations whose order makes no difference.
#extension GL_EXT_shader_atomic_float : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, r32ui) uniform uimage2D tile;
layout(binding = 1, r32i) uniform iimage1D row;
layout(binding = 2, r32i) uniform iimage3D volume;
layout(binding = 3, r32ui) uniform uimageCubeArray cubes;
layout(binding = 4, r32ui) uniform uimage2DMS several;
layout(binding = 5, r32i) uniform iimageBuffer texels;
layout(binding = 6, r32ui) uniform uimage1DArray rows;
layout(binding = 7, r32f) uniform image2D floats;
layout(binding = 8) buffer Results { uvec4 results[]; };
layout(binding = 9, r32f) uniform image1D sums;

void main() {
    ivec2 at = ivec2(gl_LocalInvocationID);
    int n = int(gl_LocalInvocationIndex), spread = n * 0x13579bdf;
    results[n].x = imageAtomicCompSwap(tile, at, 20 + 30 * at.x, 1000 + n);
    results[n].y = imageAtomicExchange(cubes, ivec3(at, 3 + at.x), n);
    results[n].z = imageAtomicAdd(several, at / 2, at.x % 2 + at.y % 2 * 2, n);
    results[n].w = floatBitsToUint(imageAtomicExchange(floats, at, 0.5 * n));
    imageAtomicMin(row, at.x, spread);
    imageAtomicMax(row, 8 + at.x, spread);
    imageAtomicAdd(volume, ivec3(at / 4, n % 3), -n);
    imageAtomicMin(rows, ivec2(at.x, 0), spread);
    imageAtomicMax(rows, ivec2(at.x, 1), spread);
    imageAtomicAnd(rows, ivec2(at.x, 2), ~(1 << at.y / 2));
    imageAtomicOr(rows, ivec2(at.x, 3), 256 << at.y);
    imageAtomicXor(rows, ivec2(at.x, 4), spread);
    imageAtomicMin(texels, at.x, spread);
    imageAtomicAdd(texels, 8 + at.y, n);
    imageAtomicCompSwap(texels, 16 + n, n % 2, n);
    imageAtomicAdd(sums, at.x / 2, 0.25 * n);
}
