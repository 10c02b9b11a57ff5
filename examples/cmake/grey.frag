#version 450
#include <luminance.glsl>
layout(location = 0) in vec3 colour;
layout(location = 0) out vec4 result;

void main() {
    result = vec4(vec3(luminance(colour)), 1.0);
}
