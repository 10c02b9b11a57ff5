#version 450
layout(location = 0) out vec3 color;
void main() {
    vec2 place = vec2(gl_VertexIndex / 2, gl_VertexIndex % 2 + gl_InstanceIndex);
    gl_Position = vec4(place * vec2(0.03125, 0.375) - 0.9453125, 0, 1);
    color = vec3(place.x / 60, place.y / 5, gl_InstanceIndex % 2);
}
