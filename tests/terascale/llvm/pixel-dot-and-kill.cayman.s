; llc: 04000000000028a0000000c0680b209500000000000000880000000000000000fd000000900c2000fd040000900c2020
; llc: fd080000900c2040fd0c0080900c20600000803d000000bd0000e040000080be00200000105f000000248000005f0020
; llc: 00280001005f0040002c8081005f0060f8c01f8080160060
.target cayman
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
    export_done r0.x111 target:pixel array_base:0 elem_size:4 ignored_end
    cf_end
    nop barrier:0
