//! Writes the model as the static tables of `opsmith-isa`. The types of their rows are in its `tables` module.

mod decoder;
mod encodings;
mod opcodes;
mod operands;
mod processors;
mod symbols;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::signature::Segment;
use super::{Model, ProcessorSet};
use crate::output::slice;
use crate::{File, Output, Result};

type Emitter = fn(&Model, &mut File) -> Result<()>;

const FILES: [(&str, Emitter); 5] = [
    ("decoder", decoder::emit),
    ("encodings", encodings::emit),
    ("opcodes", opcodes::emit),
    ("processors", processors::emit),
    ("symbols", symbols::emit),
];

pub(super) fn emit(model: &Model, output: &mut Output) -> Result<()> {
    let origin = format!("grammars/amd (LLVM {})", model.release.escape_default());
    for (name, emit) in FILES {
        let mut file = File::new(format!("compiler/isa/src/generated/{name}.rs"), &origin);
        emit(model, &mut file)?;
        output.add(file);
    }
    Ok(())
}

/// A public enum with the given variants and their documentation.
fn enumeration<'a>(name: &str, doc: &str, variants: impl Iterator<Item = (&'a str, String)>) -> TokenStream {
    let variants: Vec<_> = variants.collect();
    let repr = format_ident!("{}", if variants.len() > 256 { "u16" } else { "u8" });
    let variants = variants.iter().map(|(name, doc)| {
        let (name, doc) = (format_ident!("{name}"), format!(" {doc}"));
        quote!(#[doc = #doc] #name)
    });
    let (name, doc) = (format_ident!("{name}"), format!(" {doc}"));
    quote! {
        #[doc = #doc]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(#repr)]
        #[non_exhaustive]
        pub enum #name { #(#variants,)* }
    }
}

fn member_enumeration(name: &str, doc: &str, members: &[super::names::Member]) -> TokenStream {
    enumeration(name, doc, members.iter().map(|member| (member.name.as_str(), member.doc.clone().unwrap_or_default())))
}

fn set(processors: ProcessorSet) -> String {
    format!("Set({:#x})", processors.bits())
}

/// The runs are cut so that each lies within 64 aligned bits of the instruction.
fn segments(segments: &[Segment]) -> String {
    let pieces = segments.iter().flat_map(|&Segment { first, length, position }| {
        let head = length.min(64 - position % 64);
        [(first, head, position), (first + head, length - head, position + head)]
    });
    slice(pieces.filter(|&(_, length, _)| length > 0).map(|piece| format!("bits{piece:?}")))
}

/// Rows of sixteen numbers.
fn numbers(values: &[impl std::fmt::Display]) -> impl Iterator<Item = String> {
    values.chunks(16).map(|chunk| chunk.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}
