; llc: 040000000000808006000000000044a0000000c08806209400000000000020801000000000100dc00000806800000000
; llc: 00a41f001032204000a09f001031006000a81f81103020608eeefeff741101007311010000000000ffc09f0110320060
; llc: 00c01f8110342060ffc09f8110350060feac1f0010340060fd008080103520607111010000000000feec1f8010320000
; llc: fea01f8010710060180000000000000000a01f8010710040100000000000000000a01f80107100200800000000000000
.target r600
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
           t: lshr_int r0.w, pv.x, 24
           t: lshr_int r0.z, r0.x, 16
           t: lshr_int r0.y, r0.x, 8
    export_done r0.xyzw target:pixel array_base:0 elem_size:4 end
    nop end
