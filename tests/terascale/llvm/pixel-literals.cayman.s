; llc: 040000000000408006000000000044a0000000c08806209500000000000000881000000000100dc00000806800000000
; llc: 00a41f001019202000a09f009018204000a81f81101800608eeefeff741101007311010000000000fecc1f0110190040
; llc: 00c09f80101a0060fecc1f81901a0060feac1f00101a0040fd008080901a00607111010000000000fec89f8110190000
; llc: fea01f80100b0060180000000000000000a01f80100b0040100000000000000000a01f80100b00200800000000000000
.target cayman
.format 1
.stage fragment
.entry main
.register SQ_PGM_RESOURCES_PS ps_gprs:2
.register DB_SHADER_CONTROL

    tex
        sample r0.xyzw, r0.xyzw resource:0 normalized:zw
    alu
           y: xor_int r1.y, r0.y, 0xfffeee8e
        || z: or_int r1.z, r0.x, 0x11174
        || w: and_int r0.w, r0.z, 0x11173
           z: xor_int r0.z, pv.w, pv.z
        || w: add_int r0.w, r0.x, pv.y
           w: sub_int r0.w, pv.w, pv.z
           z: add_int r0.z, pv.w, 0x11171
        || w: sub_int r0.w, 0x11171, r0.y
           x: xor_int r0.x, pv.z, pv.w
           w: lshr_int r0.w, pv.x, 24
           z: lshr_int r0.z, r0.x, 16
           y: lshr_int r0.y, r0.x, 8
    export_done r0.xyzw target:pixel array_base:0 elem_size:4 ignored_end
    cf_end
