//! SPIR-V tables, assembler, disassembler, builder and validator.
