#version 450
#extension GL_EXT_buffer_reference : require
// job {"groups": [1], "args": [{"binding": 0, "size": 16, "addresses": [{"offset": 0, "arg": 1}, {"offset": 8, "arg": 2}]}, {"binding": 1, "type": "u32", "data": [1, 2]}, {"binding": 2, "type": "u32", "data": [3, 4]}]}
// = 1 u32: 11 22
// = 2 u32: 33 44
layout(local_size_x = 4) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
layout(binding = 0) readonly buffer Table { Words places[2]; };

void main() {
    uint i = gl_LocalInvocationID.x;
    places[i / 2].words[i & 1] *= 11;
}
