//! Prints each processor's name with the opcodes that the simulator runs on it, for `cargo xtask coverage`.

use opsmith_isa::{Opcode, Processor, Target, terascale};

fn main() {
    for processor in terascale::Processor::all() {
        let opcodes = terascale::Opcode::all().filter(|&opcode| opsmith_sim::terascale::simulates(opcode, processor));
        println!("{processor} {}", opcodes.map(terascale::Opcode::name).collect::<Vec<_>>().join(" "));
    }
    for target in Processor::all().map(Target::new) {
        let opcodes = Opcode::all().filter(|&opcode| opsmith_sim::simulates(opcode, target));
        println!("{target} {}", opcodes.map(Opcode::name).collect::<Vec<_>>().join(" "));
    }
}
