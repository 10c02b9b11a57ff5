#version 450
layout(push_constant) uniform Constants { vec2 shift; float gain; };
layout(set = 1, binding = 2) readonly buffer Palette { vec4 palette[]; };
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(gain * color, 1) + palette[int(gl_FragCoord.x) / 4 % palette.length()];
}
