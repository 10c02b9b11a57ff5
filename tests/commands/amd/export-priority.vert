#version 450
// As llc does for GFX11.5: a raised priority, given up after each run of exports.
// $ compile %s --target gfx1150 --emit asm -o -
// > s_setprio 2
// > exp prim
// > s_setprio 0
// > s_waitcnt_expcnt null, 0x0
// > s_setprio 2
// > exp pos0
// > s_setprio 0
// > s_nop 0
// > s_nop 0
// $ compile %s --target gfx1100 --emit asm -o -
// ! s_setprio
void main() {
    gl_Position = vec4(gl_VertexIndex);
}
