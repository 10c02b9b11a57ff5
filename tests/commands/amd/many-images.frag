#version 450
// Descriptors that are used again much later are loaded again, not spilled.
// $ compile %s --target gfx900 --emit asm -o -
// > image_sample
// ! v_writelane_b32
// $ compile %s --target gfx1100 --emit asm -o -
// > image_sample
// ! v_writelane_b32
layout(binding = 0) uniform sampler2D maps[16];
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 target;

#define FOUR(n, p) texture(maps[n], p) + texture(maps[n + 1], p) + texture(maps[n + 2], p) + texture(maps[n + 3], p)
#define ALL(p) FOUR(0, p) + FOUR(4, p) + FOUR(8, p) + FOUR(12, p)

void main() {
    target = ALL(uv) + ALL(uv.yx);
}
