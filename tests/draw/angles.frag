#version 450
// Angles of up to 25 turns either way, which the hardware takes only once they are reduced.
layout(location = 0) out vec4 target;

void main() {
    float angle = (gl_FragCoord.x - 16.0) * 9.7 + gl_FragCoord.y * 0.3;
    target = vec4(0.5 + 0.5 * vec2(sin(angle), cos(angle)), 0, 1);
}
