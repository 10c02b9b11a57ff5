#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Each refusal names what is missing, and the first processor that has it.
// $ compile %s --target cypress -o %t/a
// $1 compile %s --target rv770 -o %t/a
// > compute shaders cannot be compiled for rv770
// > cedar is the first processor
// $1 compile %s --target cypress --spec 0=1 -o %t/a
// > doubles (f64) cannot be compiled for cypress
// > gfx600 is the first processor
// $1 compile %s --target cayman --spec 0=2 -o %t/a
// > subgroup operations
// > gfx600 is the first processor
// $1 compile %s --target cayman --spec 0=3 -o %t/a
// > needs 2400 bytes of registers for its arrays, and cayman has 1984
// > gfx600 is the first processor
// $1 compile %s --target cypress --spec 0=4 -o %t/a
// > needs 36000 bytes of workgroup memory, and cypress has 32768
// > gfx700 is the first processor
// $1 compile %s --target cypress --max-vgprs 1 -o %t/a
// > registers, and cypress has 1
// $1 compile %s --target cypress --wave 32 -o %t/a
// > the waves of cypress have 64 lanes
layout(local_size_x = 64) in;
layout(constant_id = 0) const int NEEDS = 0;
layout(binding = 0) buffer Data { float data[]; };
shared float words[9000];

void main() {
    float own = data[gl_LocalInvocationID.x], table[600];
    if (NEEDS == 1) own = float(double(own) * 0.1lf);
    if (NEEDS == 2) own = subgroupAdd(own);
    if (NEEDS == 3) table[int(own)] = own, own = table[int(data[0])];
    if (NEEDS == 4) words[int(own)] = own, own = words[int(data[0])];
    data[gl_LocalInvocationID.x] = own + 1;
}
