#version 450
layout(early_fragment_tests) in;
layout(binding = 0) buffer Counts { uint rows[32]; };
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    atomicAdd(rows[int(gl_FragCoord.y)], 1);
    target = vec4(color, 1);
}
