#version 450
// All numbers are needed twice, the second time in reverse, so they are live together.
// $ compile %s --target gfx1100 --max-vgprs 16 --max-sgprs 24 --check-allocation --emit asm -o -
// > v_writelane_b32
// > scratch_store_b32
// > scratch_load_b32
// $ compile %s --target gfx700 --max-vgprs 16 --max-sgprs 32 --check-allocation --emit asm -o -
// > .amdhsa_user_sgpr_private_segment_buffer 1
// $1 compile %s --target gfx1100 --max-vgprs 1 -o %t/a
// > does not fit in 1 vector registers
// $1 compile %s --target gfx1100 --min-waves 17 -o %t/a
// > at most 16 waves
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Uniform { uint scalars[]; };
layout(binding = 1) buffer Varying { uint vectors[]; };

#define EIGHT(step, at) step(at) step(at + 1) step(at + 2) step(at + 3) step(at + 4) step(at + 5) step(at + 6) step(at + 7)
#define ALL(step) EIGHT(step, 0) EIGHT(step, 8) EIGHT(step, 16) EIGHT(step, 24)
#define LOAD(i) s[i] = scalars[2 * (i)]; v[i] = vectors[32 * (i) + lane]; hash = hash * s[i] ^ v[i];
#define USE(i) hash = hash * s[31 - (i)] ^ v[31 - (i)];

void main() {
    uint lane = gl_LocalInvocationID.x, hash = 1, s[32], v[32];
    ALL(LOAD)
    ALL(USE)
    vectors[lane] = hash;
}
