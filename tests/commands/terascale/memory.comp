#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require
// Workgroup memory, atomics, bytes, and a private array that is too long for selects.
// $ compile %s --target cypress --check-allocation --emit asm -o -
// > mova_int
// > group_barrier
// $ compile %s --target cayman --check-allocation --emit asm -o -
// > store_dword
// on cypress cayman
// job {"groups": [1], "args": [{"binding": 0, "type": "u32", "data": [3, 1, 4, 20]}, {"binding": 1, "type": "u32", "data": [100, 7, 0, 0]}, {"binding": 2, "size": 4}]}
// = 0 u32: 32 42 91 37
// = 1 u32: 128 9 28 1
// = 2 u8: 3 1 4 20
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Counts { uint total, swapped, local_total, winners; };
layout(binding = 2) buffer Bytes { uint8_t bytes[]; };
shared uint passed[4], sum, claim, latest;

void main() {
    uint lane = gl_LocalInvocationID.x, own = data[lane], table[24];
    [[dont_unroll]] for (uint i = 0; i < 24; i++) table[i] = 3 * i;
    table[own] += lane;
    sum = 0, claim = 0;
    passed[lane] = table[own];
    barrier();
    atomicAdd(sum, own);
    atomicExchange(latest, 1);
    if (atomicCompSwap(claim, 0, own) == 0) atomicAdd(winners, 1);
    barrier();
    data[lane] = passed[(lane + 1) % 4] + sum * latest;
    bytes[lane] = uint8_t(own);
    atomicAdd(total, own);
    if (atomicCompSwap(swapped, 7, 9) == 7) local_total = sum;
}
