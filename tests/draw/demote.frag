#version 450
#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    if ((int(gl_FragCoord.x) + 2 * int(gl_FragCoord.y)) % 5 == 0) demote;
    float gone = float(helperInvocationEXT());
    target = vec4(6 * dFdxFine(uv.x * uv.x), abs(dFdxFine(gone)), abs(dFdyFine(gone)), 1);
}
