#version 450
in float gl_ClipDistance[5];
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(color.r, gl_ClipDistance[0], gl_ClipDistance[4], 1);
}
