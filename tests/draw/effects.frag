#version 450
#extension GL_EXT_demote_to_helper_invocation : require
layout(binding = 0) buffer Counts { uint rows[32]; };
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    if (int(gl_FragCoord.x) % 3 == 0) demote;
    atomicAdd(rows[int(gl_FragCoord.y)], 1);
    target = vec4(8 * fwidthFine(uv), 0, 1);
}
