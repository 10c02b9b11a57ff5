#version 450
// Writes each format, and reads it back. The values need no rounding, or are far from a tie.
layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 0, rgba32f) uniform coherent image2D as_rgba32f;
layout(binding = 1, rg16f) uniform coherent image2D as_rg16f;
layout(binding = 2, r11f_g11f_b10f) uniform coherent image2D as_r11f_g11f_b10f;
layout(binding = 3, rgb10_a2) uniform coherent image2D as_rgb10_a2;
layout(binding = 4, rgba16) uniform coherent image2D as_rgba16;
layout(binding = 5, rg8_snorm) uniform coherent image2D as_rg8_snorm;
layout(binding = 6, rgba8ui) uniform coherent uimage2D as_rgba8ui;
layout(binding = 7, r16i) uniform coherent iimage2D as_r16i;
layout(binding = 8) uniform writeonly image2D unstated;
layout(binding = 9) buffer Results { ivec4 results[][8]; };

void main() {
    ivec2 at = ivec2(gl_LocalInvocationID);
    uint n = gl_LocalInvocationIndex;
    vec4 value = vec4(0.25 * at.x, 3 * at.y - 1.25, 0.125 * n, 0.75);
    ivec4 number = ivec4(30 * n, at, 255);
    imageStore(as_rgba32f, at, value);
    imageStore(as_rg16f, at, value);
    imageStore(as_r11f_g11f_b10f, at, value);
    imageStore(as_rgb10_a2, at, value + 0.0625);
    imageStore(as_rgba16, at, value + 0.0625);
    imageStore(as_rg8_snorm, at, value + 0.0625);
    imageStore(as_rgba8ui, at, uvec4(number));
    imageStore(as_r16i, at, number - 100);
    imageStore(unstated, at, value);
    results[n][0] = ivec4(round(997 * imageLoad(as_rgba32f, at) + 0.1));
    results[n][1] = ivec4(round(997 * imageLoad(as_rg16f, at) + 0.1));
    results[n][2] = ivec4(round(997 * imageLoad(as_r11f_g11f_b10f, at) + 0.1));
    results[n][3] = ivec4(round(997 * imageLoad(as_rgb10_a2, at) + 0.1));
    results[n][4] = ivec4(round(997 * imageLoad(as_rgba16, at) + 0.1));
    results[n][5] = ivec4(round(997 * imageLoad(as_rg8_snorm, at) + 0.1));
    results[n][6] = ivec4(imageLoad(as_rgba8ui, at));
    results[n][7] = ivec4(imageLoad(as_r16i, at));
}
