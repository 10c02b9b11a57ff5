//! Compares opsmith with outside tools. Started by `cargo xtask crosscheck`.

fn main() {}
