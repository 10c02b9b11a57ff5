#version 450
layout(location = 0) flat in dvec3 wide;
layout(location = 0) out vec4 target;
void main() {
    target = vec4((wide - 1) * 1e9lf, 1);
}
