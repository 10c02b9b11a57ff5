#version 450
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    for (int i = 0; i < int(gl_FragCoord.y) / 8; i++)
        if (int(gl_FragCoord.x) % 5 == i) discard;
    if (gl_FragCoord.y < 8) discard;
    target = vec4(color, 1);
}
