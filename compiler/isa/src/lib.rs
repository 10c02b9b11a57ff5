//! AMD GPU instruction tables, assembler, disassembler and code objects.
