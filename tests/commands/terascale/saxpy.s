; $ as %s -o %t/saxpy.elf
; $ validate %t/saxpy.elf
; $ dis %t/saxpy.elf -o %t/again.s
; file %t/again.s
; > .target cypress
; > .register SQ_PGM_RESOURCES_LS cs_gprs:3 cs_dx10_clamp:1
; > x: muladd_ieee r2.x, r2.x, 0.5, 10.0
; $ as %t/again.s -o %t/again.elf
; $ info %t/again.elf
; > compute shader main for cypress
; > ALU groups      4
; > bind            rat 0 = global
; $ info %s --json
; > "alu_operations": 4
; $ run %t/again.elf --job saxpy.json --trace --stats json
; > 2.0: muladd_ieee r2.x, r2.x, 0.5, 10.0
; > r2.x = 41280000 41300000
; > "alu_groups":4
; $1 run %t/again.elf --job saxpy.json --trace 9
; > there is no wave 9 to trace: the dispatch has 1
; $ as %s --raw -o %t/bare
; $ dis %t/bare --raw --target cypress --offsets
; > ; 2.0
; $1 dis %t/saxpy.elf --target cayman
; > the shader is for cypress, not for cayman
; $1 validate %t/saxpy.elf --target gfx900
; > this is TeraScale code, and gfx900 is no such processor
; $1 as %s --target r600 -o %t/no
; > this is for cypress, and the target is r600
; $1 as %t/saxpy.elf -o %t/no
; > this is already a code object
; $1 draw %t/saxpy.elf %t/saxpy.elf -o %t/no.png
; > a vertex shader is needed, and this is a compute shader
; $1 draw %t/saxpy.elf -o %t/no.png
; > for TeraScale a vertex and a fragment shader
; $ explain muladd_ieee
; > a TeraScale ALU operation
; > cayman
; $1 explain bcnt_int --target rv770
; > rv770 has no `bcnt_int`; cedar has
; $ targets
; > r600
; > cayman            TeraScale
.target cypress
.group_size 2 1 1
.bind constants 0 = arguments
.bind resource 0 = global
.bind rat 0 = global
.argument 0 = address set:0 binding:0
    alu
           x: lshl_int r1.x, r0.x, 2
           x: add_int r1.x, pv.x, cb0[0].x
    tex
        vfetch r2.x___, r1.x resource:0 fetch_type:no_index_offset data_format:f32_float
    alu
           x: muladd_ieee r2.x, r2.x, 0.5, 10.0
           x: lshr_int r1.x, r1.x, 2
    mem_rat_nocache r2, r1 rat_op:store_raw write:indexed comp_mask:x
    nop end
