//! Measures opsmith beside its peers. Started by `cargo xtask bench`.

fn main() {}
