#version 450
layout(location = 1) noperspective in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(8 * abs(dFdxCoarse(uv)), 4 * fwidth(uv.y) + dFdy(gl_FragCoord.y) / 8, 1);
}
