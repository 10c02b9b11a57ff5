; HLSL's `vk::SpirvType` names a type by its opcode and operands. Here 28, OpTypeArray, makes four images.
%Image = type target("spirv.Image", float, 1, 2, 0, 0, 1, 0)
%FourImages = type target("spirv.Type", %Image, target("spirv.IntegralConstant", i32, 4), 28, 0, 0)

define %FourImages @pass_on(%FourImages %images) {
  ret %FourImages %images
}
