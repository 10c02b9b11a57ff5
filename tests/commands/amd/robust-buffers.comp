#version 450
// Half of the invocations read and write past the end.
// $ compile %s --target gfx1100 -o %t/plain
// $1 run %t/plain --job robust-buffers.json
// $ compile %s --target gfx1100 --robust-buffers -o %t/robust
// $ info %t/robust
// > set0_binding0_size
// $ run %t/robust --job robust-buffers.json --out %t/out
// file %t/out/arg1.bin
// > b!!!c!!!1!!!
// $ compile %s --target gfx600 --robust-buffers -o %t/robust
// $ run %t/robust --job robust-buffers.json --out %t/out
// file %t/out/arg1.bin
// > b!!!c!!!1!!!
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer In { uint numbers[]; };
layout(binding = 1) writeonly buffer Out { uint letters[]; };

void main() {
    uint i = gl_LocalInvocationID.x;
    letters[i] = 0x21212131 + numbers[i];
}
