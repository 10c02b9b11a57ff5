//! The program holds the binary, and does not depend on opsmith.

static SHADER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/double.spv"));

fn main() {
    println!("{} bytes of SPIR-V, starting with {:02x?}", SHADER.len(), &SHADER[..4]);
}
