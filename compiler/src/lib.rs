//! A GPU compiler toolchain for SPIR-V and AMD machine code, with no LLVM.
