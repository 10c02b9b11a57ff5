#version 450
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(color, 1);
    if (int(gl_FragCoord.y) % 4 == 0) return;
    switch (int(gl_FragCoord.x) % 3) {
    case 0: target.r = 1; return;
    case 1: discard;
    }
    target.b = 1;
}
