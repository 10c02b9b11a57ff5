#version 450
layout(location = 0) in vec3 color;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 bytes;
layout(location = 1) out vec4 floats;
layout(location = 2) out vec4 dropped;
layout(location = 3) out vec2 halves;
layout(location = 4) out uvec4 whole;
layout(location = 5) out ivec4 negative;
layout(location = 7) out vec4 encoded;
void main() {
    bytes = vec4(color, 1);
    floats = vec4(uv, -1, 1);
    halves = uv.yx;
    whole = uvec4(gl_FragCoord.xy * 7, 300, 255);
    dropped = vec4(1);
    negative = ivec4(-gl_FragCoord.xy, 5, -1);
    encoded = bytes;
}
