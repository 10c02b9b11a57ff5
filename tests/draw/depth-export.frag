#version 450
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    gl_FragDepth = color.r > 0.5 ? 0.4 : fract(gl_FragCoord.x / 8);
    target = vec4(color, 1);
}
