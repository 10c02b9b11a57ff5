; llc: 040000000000408006000000000044a0000000c08806209500000000000020801000000000100dc00000806800000000
; llc: 00a41f001019204000a09f009018006000a81f81101820608eeefeff741101007311010000000000ffc09f0110190060
; llc: 00c01f81101a2060ffc09f81901a0060feac1f00101a0060fd008080901a20607111010000000000feec1f8010190000
; llc: fea01f80100b0060180000000000000000a01f80100b0040100000000000000000a01f80100b00200800000000000000
.target cypress
.format 1
.stage fragment
.entry main
.register SQ_PGM_RESOURCES_PS ps_gprs:2
.register DB_SHADER_CONTROL

    tex
        sample r0.xyzw, r0.xyzw resource:0 normalized:zw
    alu
           z: xor_int r1.z, r0.y, 0xfffeee8e
        || w: or_int r0.w, r0.x, 0x11174
        || t: and_int r1.w, r0.z, 0x11173
           w: xor_int r0.w, ps, pv.w
        || t: add_int r1.w, r0.x, pv.z
           w: sub_int r0.w, ps, pv.w
           w: add_int r0.w, pv.w, 0x11171
        || t: sub_int r1.w, 0x11171, r0.y
           x: xor_int r0.x, pv.w, ps
           w: lshr_int r0.w, pv.x, 24
           z: lshr_int r0.z, r0.x, 16
           y: lshr_int r0.y, r0.x, 8
    export_done r0.xyzw target:pixel array_base:0 elem_size:4 end
    nop end
