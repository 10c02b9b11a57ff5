#version 450
layout(location = 0) out vec4 target;
void main() {
    float helper = float(gl_HelperInvocation);
    target = vec4(abs(dFdxFine(helper)), abs(dFdyFine(helper)), 0.5, 1);
}
