//! The `opsmith` command.

fn main() {}
