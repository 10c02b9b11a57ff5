#version 450
// It never gets to its exports, and the hardware still wants one.
// $ compile %s --target r600 --emit asm -o -
// > export_done
layout(location = 0) out vec4 target;

void main() {
    for (;;) target += 1;
}
