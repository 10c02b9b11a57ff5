#version 450
#extension GL_EXT_spirv_intrinsics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// f64 rounds towards zero, which must not change what GFX6's emulated roundEven gives. f16 shares the mode.
// $ compile %s --target gfx600 -o %t/a
// $ run %t/a --job float-controls.json --out %t/out
// file %t/out/arg1.bin
// > cbdb
// $1 compile %s -DHALF --target gfx900 -o %t/a
// > f16 and f64 ask for different rounding or denormal modes
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4468], 4463, 64);
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer In { double numbers[]; };
layout(binding = 1) writeonly buffer Out { uint8_t letters[]; };

void main() {
    uint i = gl_LocalInvocationID.x;
    int rounded = int(roundEven(numbers[i]));
#ifdef HALF
    rounded += int(float16_t(i) * 0.3hf);
#endif
    letters[i] = uint8_t(0x60 + rounded);
}
