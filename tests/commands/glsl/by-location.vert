#version 450
// Stages that number their varyings are matched by location, whatever the names, and a mismatch shows both sides.
// $ compile --link %s by-location.frag --target gfx900 -o %t/a.elf
// $ compile --link %s by-location.frag --target r600 --out-dir %t
// $1 compile --link %s by-location.frag -DWRONG --target gfx900 -o %t/a.elf
// > by-location.frag
// > by-location.vert
layout(location = 0) out vec3 a;
layout(location = 1) out vec3 b;

void main() {
    a = vec3(1);
    b = vec3(0.5);
    gl_Position = vec4(0);
}
