#version 450
layout(location = 0) sample in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    float only = 4 * float(gl_SampleID == int(gl_FragCoord.x) % 4);
    target = vec4(0.5 + 0.5 * cos(30 * color.g), min(only, 1) * gl_SamplePosition.x, gl_SampleMaskIn[0] / 8.0, 1);
}
