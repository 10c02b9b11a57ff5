; No grammar has this opcode, so it prints as raw words, and the check of the output passes over it.
; $ compile %s --target spirv-unknown-unknown -o %t/a.spv
; > warning
; $ dis %t/a.spv -o %t/a.spvasm
; file %t/a.spvasm
; > 65000
; $ as %t/a.spvasm --preserve-numeric-ids -o %t/b.spv

%Vendor = type target("spirv.Type", float, target("spirv.Literal", 7), 65000, 16, 8)

declare %Vendor @combine(%Vendor, %Vendor)

define %Vendor @square(%Vendor %x) {
  %y = call %Vendor @combine(%Vendor %x, %Vendor %x)
  ret %Vendor %y
}
