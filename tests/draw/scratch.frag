#version 450
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    float table[80];
    for (int i = 0; i < 80; i += 1 + (int(gl_FragCoord.x)) / 100) table[i * 7 % 80] = color.r * i / 80;
    target = vec4(table[int(gl_FragCoord.x + gl_FragCoord.y)], color.gb, 1);
}
