== the hardware interpolates
on r600 rv770
.register SPI_PS_IN_CONTROL_0 input_count:1 persp_gradient:1
.register SPI_PS_INPUT_CNTL 0 in_semantic:1
export_done r0.xy01 target:pixel end  ; pixel 0 0 0 255
; pixel 128 0 0 255
; pixel 0 128 0 255

== the shader interpolates
on cypress
.register SPI_PS_IN_CONTROL_0 input_count:1 persp_gradient:1
.register SPI_PS_INPUT_CNTL 0 in_semantic:1
.register SPI_BARYC_CNTL persp_center:1
alu
    x: interp_xy r1.x, r0.y, param0.x
    || y: interp_xy r1.y, r0.x, param0.y
    || z: interp_xy _.z, r0.y, param0.z
    || w: interp_xy _.w, r0.x, param0.w
export_done r1.xy01 target:pixel  ; pixel 0 0 0 255
; pixel 128 0 0 255
; pixel 0 128 0 255
nop end

== the shader interpolates on Cayman
on cayman
.register SPI_PS_IN_CONTROL_0 input_count:1 persp_gradient:1
.register SPI_PS_INPUT_CNTL 0 in_semantic:1
.register SPI_BARYC_CNTL persp_center:1
alu
    x: interp_xy r1.x, r0.y, param0.x
    || y: interp_xy r1.y, r0.x, param0.y
    || z: interp_xy _.z, r0.y, param0.z
    || w: interp_xy _.w, r0.x, param0.w
export_done r1.xy01 target:pixel  ; pixel 0 0 0 255
; pixel 128 0 0 255
; pixel 0 128 0 255
cf_end

== an input that no parameter matches
on r600
.register SPI_PS_IN_CONTROL_0 input_count:1 persp_gradient:1
.register SPI_PS_INPUT_CNTL 0 in_semantic:2 in_default:2
export_done r0.xyzw target:pixel end  ; pixel 255 255 255 0
; warning: no output for the input at location 1

== an input that is not given
on cypress
.register SPI_PS_IN_CONTROL_0 input_count:1 persp_gradient:1
.register SPI_PS_INPUT_CNTL 0 in_semantic:1
alu
    x: interp_load_p0 r1.x, param1.x  ; error: one of the 1 inputs
export_done r1.xxxx target:pixel end

== a killed pixel still has a derivative
on rv770
.register SPI_PS_IN_CONTROL_0 input_count:1 persp_gradient:1
.register SPI_PS_INPUT_CNTL 0 in_semantic:1
.register DB_SHADER_CONTROL kill_enable:1
alu
    x: killgt _.x, 0, r0.x
tex
    get_gradients_h r1.xyzw, r0.xyzw
export_done r1.xy01 target:pixel end  ; pixel 0 0 0 255
; pixel 255 0 0 255

== an undefined colour
on r600
export_done r1.xyzw target:pixel end  ; warning: undefined colour

== a pixel with no export
on r600
.register SPI_PS_IN_CONTROL_0 input_count:1 persp_gradient:1
.register SPI_PS_INPUT_CNTL 0 in_semantic:1
alu_push_before
    x: pred_setgt _.x, r0.x, 0 update_exec_mask
export_done r0.xyzw target:pixel  ; error: without an export
pop pop_count:1
nop end
