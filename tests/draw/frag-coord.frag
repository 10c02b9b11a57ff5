#version 450
layout(location = 0) out vec4 target;
void main() {
    target = vec4(fract(gl_FragCoord.x / 8) * gl_FragCoord.y / 32, gl_FragCoord.zw, 1);
}
