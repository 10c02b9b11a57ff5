; llc: 04000000000028a0000000c0680b209400000000000020800000000000000000fd00000010192000fd04000010192020
; llc: fd08000010192040fd0c0080101920600000803d000000bd0000e040000080be00200000105000000024800000500020
; llc: 0028000100500040002c808100500060f8c01f80002d0060
.target r600
.format 1
.stage fragment
.entry main
.register SQ_PGM_RESOURCES_PS ps_gprs:2
.register DB_SHADER_CONTROL kill_enable:1

    alu
           x: mov r1.x, 0.0625
        || y: mov r1.y, -0.03125
        || z: mov r1.z, 7.0
        || w: mov r1.w, -0.25
           x: dot4 r0.x, r0.x, r1.x
        || y: dot4 _.y, r0.y, r1.y
        || z: dot4 _.z, r0.z, r1.z
        || w: dot4 _.w, r0.w, r1.w
           w: killgt _.w, 0, pv.x
    export_done r0.x111 target:pixel array_base:0 elem_size:4 end
    nop end
    nop barrier:0
