#version 450
// Helper lanes must sample too: one result is the coordinate of the next, in a loop and after a demote.
#extension GL_EXT_demote_to_helper_invocation : require
layout(binding = 0) uniform sampler2D levels;
layout(binding = 1) uniform sampler2D tile;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;
void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    if ((pixel.x + 2 * pixel.y) % 5 == 0) demote;
    vec2 p = place + 0.25 * texture(tile, 0.25 * place).xy;
    target = vec4(0);
    for (int turn = 0; turn <= pixel.x / 16; turn++) target += 0.25 * texture(levels, p * (turn + 2));
    target.a = 1;
}
