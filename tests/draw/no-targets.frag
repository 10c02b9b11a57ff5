#version 450
layout(binding = 0) buffer Counts { uint rows[32]; };
void main() {
    atomicMax(rows[int(gl_FragCoord.y)], uint(gl_FragCoord.x));
}
