#version 450
// The state is live twice in the loop, as what it carries and as what it leaves with. Both share their registers, so the
// scheduler must not take the room for more waves to be lost already.
// $ compile %s --target gfx1100 --stats json -o %t/a
// > "waves_per_simd":16
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
shared float weights[64];

void main() {
    uint lane = gl_LocalInvocationID.x;
    float state[64];
    [[unroll]] for (uint i = 0; i < 64; i++) state[i] = data[lane * 64 + i];
    for (uint step = lane; step < 4096; step += 64) {
        barrier();
        weights[lane] = data[step];
        barrier();
        [[unroll]] for (uint i = 0; i < 64; i++) state[i] = state[i] * weights[i] + 1.0;
    }
    [[unroll]] for (uint i = 0; i < 64; i++) data[lane * 64 + i] = state[i];
}
