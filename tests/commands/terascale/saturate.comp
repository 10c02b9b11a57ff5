#version 450
// A clamp to 0 to 1 is a flag of the instruction that gives the value. It makes 0 of a NaN.
// $ compile %s --target cypress --emit asm -o -
// > mul_ieee
// > clamp
// ! max_dx10
// on cypress cayman
// job {"groups": [1, 1, 1], "args": [{"binding": 0, "type": "f32", "data": [0.5, -2, 3, 0, 0.5, 1, 1, 0]}]}
// = 0 f32: 0.25 0 1 0 0.5 1 1 0
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { float numbers[4], factors[4]; };

void main() {
    uint own = gl_LocalInvocationID.x;
    float factor = own == 3 ? uintBitsToFloat(0x7fc00000) : factors[own];
    numbers[own] = clamp(numbers[own] * factor, 0.0, 1.0);
}
