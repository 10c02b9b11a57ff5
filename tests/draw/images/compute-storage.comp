#version 450
// Reads and writes each dimension of storage image. Each texel takes the colour of the one before in this list.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform image2D tile;
layout(binding = 1, rgba8) uniform image1DArray rows;
layout(binding = 2, rgba8) uniform image3D volume;
layout(binding = 3, rgba8) uniform image2DArray layers;
layout(binding = 4, rgba8) uniform imageCube cube;
layout(binding = 5, rgba8) uniform imageCubeArray cubes;
layout(binding = 6, rgba8) uniform image2DMS several;
layout(binding = 7, rgba8) uniform image2DMSArray stack;
layout(binding = 8, rgba8) uniform imageBuffer texels;
layout(binding = 9, rgba8) uniform image1D row;

#define PASS(IMAGE, AT) { vec4 old = imageLoad(IMAGE, AT); imageStore(IMAGE, AT, held); held = old.gbra; }
#define PASS_SAMPLE(IMAGE, AT, N) { vec4 old = imageLoad(IMAGE, AT, N); imageStore(IMAGE, AT, N, held); held = old.gbra; }

void main() {
    ivec2 at = ivec2(gl_LocalInvocationID);
    int n = at.x % 2 + at.y % 2 * 2;
    vec4 held = vec4(at, 3, 15) / 15;
    PASS(tile, at)
    PASS(rows, at.yx)
    PASS(volume, ivec3(at, at.x % 6))
    PASS(layers, ivec3(at, at.y % 4))
    PASS(cube, ivec3(at, at.x % 6))
    PASS(cubes, ivec3(at, 4 + at.y))
    PASS_SAMPLE(several, at / 2, n)
    PASS_SAMPLE(stack, ivec3(at / 2, at.y % 6), n)
    PASS(texels, 8 * at.x + at.y)
    if (at.y < 2) PASS(row, 2 * at.x + at.y)
}
