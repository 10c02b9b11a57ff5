//! Makes the `generated` folder of `opsmith-spirv`. Its hand-written macros and constructors keep the output short.

mod builder;
mod decoder;
mod enums;
mod tables;
mod typing;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use rustc_hash::FxHashMap;

use super::model::{Category, InstructionSet, Kind, Model, Operand, Quantity};
use super::names::{self, Scope};
use crate::{File, Output, Result};

/// What the generated files name without declaring it, and so what no kind can be called.
const TYPES: &str = "Op Id Kind Extension ExtSet Decoded Builder With Parameterized List Text Number Reader Option Some \
    None Into Version Api Unknown u32 u64 f32 str bool ext";

pub(super) fn all(model: &Model, output: &mut Output) -> Result<()> {
    let emitter = Emitter::new(model);
    let files = [
        ("enums", enums::core(&emitter)?),
        ("ext", enums::extended(&emitter)?),
        ("tables", tables::emit(&emitter)),
        ("typing", typing::emit(&emitter)),
        ("decoder", decoder::emit(&emitter)?),
        ("builder", builder::emit(&emitter)?),
    ];
    let mut index = file("mod");
    index.raw(
        "\n#![allow(missing_docs, non_upper_case_globals, non_camel_case_types, non_snake_case, clippy::all)]\n\n",
    );
    for (name, file) in files {
        index.raw(&format!("{} mod {name};\n", if name == "ext" { "pub" } else { "pub(crate)" }));
        output.add(file);
    }
    output.add(index);
    Ok(())
}

fn file(name: &str) -> File {
    File::new(format!("compiler/spirv/src/generated/{name}.rs"), super::FOLDER)
}

/// The model, and the Rust names that several files share.
struct Emitter<'a> {
    model: &'a Model,
    kinds: FxHashMap<&'a str, KindNames<'a>>,
    extensions: Vec<Ident>,
}

struct KindNames<'a> {
    kind: &'a Kind,
    has_parameters: bool,
    /// Its constant of `Kind`.
    constant: Ident,
    /// Its type, and the path to that from the crate's root.
    name: Ident,
    path: TokenStream,
}

impl<'a> Emitter<'a> {
    fn new(model: &'a Model) -> Self {
        let mut constants = Scope::new("Unknown new all name category is_id enumerant enumerants enumerant_named");
        let mut scopes = FxHashMap::default();
        let mut kinds = FxHashMap::default();
        for kind in &model.kinds {
            let (file, name) = kind.split_name();
            let set = model.sets.iter().find(|set| Some(set.file.as_str()) == file);
            let owner = set.map_or("", |set| &set.rust_name);
            let constant = constants.claim(names::constant(&format!("{owner}{name}"), "Kind"));
            let name = scopes.entry(file).or_insert_with(|| Scope::new(TYPES)).claim(names::constant(name, "Kind"));
            let path = match set.map(module_of) {
                Some(module) => quote!(crate::ext::#module::#name),
                None => quote!(#name),
            };
            let has_parameters = kind.has_parameters();
            kinds.insert(kind.name.as_str(), KindNames { kind, has_parameters, constant, name, path });
        }
        let mut scope = Scope::new("all name from_name");
        let extensions = model.extensions.iter().map(|name| scope.claim(names::constant(name, "SPV_"))).collect();
        Self { model, kinds, extensions }
    }

    fn kind(&self, name: &str) -> &KindNames<'a> {
        &self.kinds[name]
    }

    /// The type of one value of a kind. `special` gives it for strings, numbers and what has parameters.
    fn value_type(&self, kind: &str, special: &dyn Fn(&KindNames) -> TokenStream) -> TokenStream {
        let names = self.kind(kind);
        match names.kind.category {
            Category::ResultType | Category::Result | Category::Id => quote!(Id),
            Category::Integer | Category::ExtInstNumber => quote!(u32),
            Category::Float => quote!(f32),
            Category::Value | Category::Mask if !names.has_parameters => names.path.clone(),
            Category::Pair => {
                let bases = names.kind.bases.iter().map(|base| self.value_type(base, special));
                quote!((#(#bases),*))
            }
            _ => special(names),
        }
    }

    /// A name for each operand, as a field or a parameter.
    fn operand_names(&self, operands: &[Operand]) -> Vec<Ident> {
        let mut scope = Scope::new("");
        let name = |operand: &Operand| {
            let kind = self.kind(&operand.kind).kind;
            let stem = match kind.category {
                Category::ResultType => "result type",
                Category::Result => "result",
                _ if operand.name.contains(|c: char| c.is_ascii_alphabetic()) => &operand.name,
                _ => kind.split_name().1,
            };
            // A list that is named after its first member, "Argument 0", is `arguments`.
            let numbered = stem.split(' ').find(|word| word.parse::<u32>().is_ok());
            match numbered.filter(|_| operand.quantity == Quantity::Any) {
                Some(number) => names::snake(&format!("{}s", stem.replace(&format!(" {number}"), ""))),
                None => names::snake(stem),
            }
        };
        operands.iter().map(|operand| scope.claim(name(operand))).collect()
    }
}

fn module_of(set: &InstructionSet) -> Ident {
    names::ident(&names::snake(&set.rust_name))
}

/// Nothing but words and plain punctuation, whatever `text` holds.
fn plain(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " _.,:;'()-`".contains(c);
    text.trim().replace(|c| !is_plain(c), "_").replace("``", "`")
}

/// A line of documentation.
fn doc(text: &str) -> TokenStream {
    let text = format!(" {}", plain(text));
    quote!(#[doc = #text])
}

/// A type as it is usually spaced.
fn compact(ty: &TokenStream) -> String {
    ty.to_string().replace(' ', "").replace(',', ", ")
}

fn number(value: u32) -> proc_macro2::Literal {
    proc_macro2::Literal::u32_unsuffixed(value)
}
