#version 450
// Helper lanes and discarded ones must not write images.
layout(binding = 0) uniform sampler2D tile;
layout(binding = 1, rgba8) uniform image2D copy;
layout(binding = 2, r32ui) uniform uimage2D counts;
layout(binding = 3, r32ui) uniform uimageBuffer rows;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    imageAtomicAdd(counts, pixel / 8, 1);
    target = texture(tile, uv);
    if (pixel.x % 7 == 3) discard;
    imageStore(copy, pixel, target.bgra + imageLoad(copy, pixel));
    imageAtomicOr(rows, pixel.y, 1u << pixel.x);
}
