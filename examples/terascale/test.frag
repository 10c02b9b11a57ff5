#version 330

in vec2 place;
in vec3 tint;

out vec4 result;

float wave(float phase) {
    return 0.5 + 0.5 * sin(phase);
}

float rings(vec2 point) {
    return wave(40.0 * length(point));
}

void main() {
    result = vec4(tint * rings(place), 1.0);
}
