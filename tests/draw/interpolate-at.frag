#version 450
layout(location = 0) in vec3 color;
layout(location = 1) noperspective in vec2 uv;
layout(location = 0) out vec4 target;
void main() {
    vec2 moved = interpolateAtOffset(uv, vec2(0.375, -0.25)) - uv;
    float across = interpolateAtOffset(color, vec2(-0.5, 0.125)).g - color.g;
    float sampled = interpolateAtSample(uv.x, int(gl_FragCoord.y) % 4) - uv.x;
    target = vec4(0.5 + 8 * vec3(moved.x + across, sampled, interpolateAtCentroid(uv).y - uv.y), 1);
}
