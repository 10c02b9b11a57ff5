#version 450
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_ARB_gpu_shader_int64 : require
#extension GL_KHR_memory_scope_semantics : require
// job {"groups": [2], "args": [{"binding": 0, "size": 8}, {"binding": 1, "type": "u64", "data": [4294967295]}]}
// = 0 f32: 4830 69
// = 1 u64: 4294967435
// $ compile %s --target gfx1030 --emit asm -o -
// > global_atomic_add_x2
// > buffer_gl1_inv
// $ compile %s --target gfx942 --emit asm -o -
// > buffer_wbl2 sc1
// > global_atomic_add_x2
// > buffer_inv sc1
// $ compile %s --target gfx1200 --emit asm -o -
// > global_inv scope:SCOPE_DEV
layout(local_size_x = 70) in;
layout(binding = 0) buffer Floats { float sum; float largest; };
layout(binding = 1) buffer Longs { uint64_t count; };
shared float partial;

void main() {
    float own = float(gl_LocalInvocationID.x);
    if (own == 0.0) partial = 0.0;
    barrier();
    atomicAdd(partial, own);
    atomicMax(largest, own);
    barrier();
    if (own == 0.0) atomicAdd(sum, partial);
    atomicAdd(count, 1ul, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
}
