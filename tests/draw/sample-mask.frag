#version 450
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    gl_SampleMask[0] = int(gl_FragCoord.x) / 2;
    target = vec4(1, gl_SampleMaskIn[0] / 15.0, color.b, 1);
}
