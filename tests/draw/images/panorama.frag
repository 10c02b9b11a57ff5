#version 450
// Every face, edge and corner of a cube.
layout(binding = 0) uniform samplerCube cube;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 target;
void main() {
    vec2 turn = (place - vec2(2, 1)) * 1.57;
    target = texture(cube, 3 * vec3(cos(turn.y) * sin(turn.x), -sin(turn.y), cos(turn.y) * cos(turn.x)));
}
