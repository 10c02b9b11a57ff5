#version 450
layout(location = 0) in float across;
layout(location = 1) flat in float level;
layout(location = 0) out vec4 target;
void main() {
    target = vec4(across, 8 * dFdxFine(across * across), level, 1);
    if (across > 0.7) discard;
}
