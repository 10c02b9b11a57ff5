; Opcode 28 with an image and the constant 4 is an array of four images. Equal types are declared once.
; $ compile %s --target spirv-unknown-unknown -O0 -o %t/a.spv
; $ validate %t/a.spv
; $ dis %t/a.spv
; > LinkageAttributes "make" Import
; > OpTypeImage %float 2D 2 0 0 1 Unknown
; > = OpTypeArray
; > %uint_4
; > OpVariable
; ! _uint_4_0

%Image = type target("spirv.Image", float, 1, 2, 0, 0, 1, 0)
%Images = type target("spirv.Type", %Image, target("spirv.IntegralConstant", i32, 4), 28, 0, 0)

declare %Images @make()
declare void @consume(ptr)

define %Images @pass(target("spirv.Type", target("spirv.Image", float, 1, 2, 0, 0, 1, 0), target("spirv.IntegralConstant", i32, 4), 28, 0, 0) %images) {
  %variable = alloca %Images
  store %Images %images, ptr %variable
  call void @consume(ptr %variable)
  %other = call %Images @make()
  ret %Images %other
}
