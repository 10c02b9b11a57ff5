//! The crate as a Rust user sees it. What text alone can show is in the file tests under `tests/spirv`.

mod bad_input;
mod builder;
mod describing;
