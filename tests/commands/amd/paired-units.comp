#version 450
// Fifteen of these workgroups fit in the LDS of a pair of compute units, and seven in that of one. Waves that meet in
// device memory need the one cache of a single unit.
// $ compile %s --target gfx1100 --emit asm -o -
// > .amdhsa_workgroup_processor_mode 1
// $ compile %s --target gfx1100 -DFENCE --emit asm -o -
// > .amdhsa_workgroup_processor_mode 0
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint tile[2176];

void main() {
    uint i = gl_LocalInvocationID.x;
    tile[data[i]] = i;
#ifdef FENCE
    memoryBarrier(gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
#endif
    barrier();
    data[i] = tile[i];
}
