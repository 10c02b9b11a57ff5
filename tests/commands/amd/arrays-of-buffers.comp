#version 450
#extension GL_EXT_nonuniform_qualifier : require
// job {"groups": [1], "args": [{"binding": 0, "element": 0, "type": "u32", "data": [1, 2]}, {"binding": 0, "element": 1, "type": "u32", "data": [10, 20, 30]}, {"binding": 1, "size": 16}]}
// = 2 u32: 201 310 202 320
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer Table { uint words[]; } tables[2];
layout(binding = 1) writeonly buffer Out { uint results[]; };

void main() {
    uint i = gl_LocalInvocationID.x;
    results[i] = tables[nonuniformEXT(i & 1)].words[i / 2] + 100 * tables[nonuniformEXT(i & 1)].words.length();
}
