#version 450
// A tube around a trefoil knot. Each instance is one ring of it, as a strip.
layout(location = 0) out vec3 normal;
layout(location = 1) out vec2 along;

const float TURN = 6.2831853;

vec3 centre(float t) {
    return vec3(sin(t) + 2 * sin(2 * t), cos(t) - 2 * cos(2 * t), -sin(3 * t));
}

void main() {
    along = vec2(gl_InstanceIndex + gl_VertexIndex % 2, gl_VertexIndex / 2) / vec2(160, 20);
    float t = TURN * along.x;
    vec3 ahead = normalize(centre(t + 0.01) - centre(t - 0.01));
    vec3 side = normalize(cross(ahead, vec3(0, 0, 1)));
    normal = cos(TURN * along.y) * side + sin(TURN * along.y) * cross(side, ahead);
    vec3 place = centre(t) + 0.55 * normal + vec3(0, 0.45, 10);
    gl_Position = vec4(2.7 * place.xy, place.z - 4, place.z);
}
