#version 450
layout(location = 0) noperspective in vec3 color;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(color.rg, uv.x, 1);
}
