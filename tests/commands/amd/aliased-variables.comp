#version 450
#extension GL_EXT_spirv_intrinsics : require
// Only blocks share workgroup memory: other variables stay apart even when they are decorated Aliased.
// job {"groups": [1], "args": [{"binding": 0, "type": "u32", "data": [0, 0]}]}
// = 0 u32: 0 1
spirv_decorate(20) shared uint first[2];
spirv_decorate(20) shared uint second[2];
layout(binding = 0) buffer Data { uint data[]; };

void main() {
    first[data[0]] = 1;
    second[data[0]] = 2;
    barrier();
    data[1] = first[data[1]];
}
