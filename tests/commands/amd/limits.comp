#version 450
// $1 compile %s --target gfx1100 --spec 0=2048 -o %t/a
// > a workgroup has 2048 invocations, and gfx1100 allows 1 to 1024
// $1 compile %s --target gfx600 --spec 1=9000 -o %t/a
// > needs 36000 bytes of workgroup memory, and gfx600 allows 32768
// $ compile %s --target gfx700 --spec 1=9000 -o %t/a
// $1 compile %s --target gfx900 --wave 32 -o %t/a
// > gfx900
// $1 compile %s --target gfx1250 -o %t/a
// > have not been reviewed
// $ compile %s --target gfx90a:xnack- --emit asm -o -
// > gfx90a:xnack-
// $ compile %s --target gfx11-generic --emit asm -o -
// > .amdhsa_code_object_version 6
layout(local_size_x = 64, local_size_x_id = 0) in;
layout(constant_id = 1) const uint LENGTH = 64;
layout(binding = 0) buffer Data { uint data[]; };
shared uint words[LENGTH];

void main() {
    words[gl_LocalInvocationID.x] = data[0];
    barrier();
    data[1] = words[data[2]];
}
