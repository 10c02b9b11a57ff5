#version 450
// Outside an image, reads give zero and writes are dropped.
layout(local_size_x = 12, local_size_y = 12) in;
layout(binding = 0, rgba8) uniform readonly image2D tile;
layout(binding = 1, rgba8) uniform writeonly image2D small;
layout(binding = 2, rgba8) uniform writeonly image2D target;
layout(binding = 3, r32ui) uniform uimage2D counts;

void main() {
    ivec2 at = ivec2(gl_LocalInvocationID);
    vec4 color = vec4(imageLoad(tile, at - 2).rgb, 1);
    imageStore(small, at - 4, color);
    imageStore(target, at, color);
    imageAtomicAdd(counts, at / 2 - 1, 1);
}
