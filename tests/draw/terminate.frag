#version 450
#extension GL_EXT_terminate_invocation : require
// Vulkan leaves these derivatives undefined, but drivers get them right. The loop would not end for a discarded lane.
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    int steps = (int(gl_FragCoord.x) + 2 * int(gl_FragCoord.y)) % 5;
    if (steps == 0) terminateInvocation;
    target = vec4(6 * dFdxFine(uv.x * uv.x), 6 * dFdyFine(uv.y * uv.y), 0, 1);
    for (int step = 1; step != steps; step++) target.b += 0.25;
}
