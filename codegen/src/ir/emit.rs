//! The Rust tables of the IR.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::{GRAMMAR, Model, Operation, Property, Slot, Variation};
use crate::{File, Result};

pub(super) fn tables(model: &Model) -> Result<File> {
    let mut file = File::new("compiler/ir/src/generated/mod.rs", GRAMMAR);
    file.items(quote! {
        use crate::op::{AttributeKind as A, Flags, OpInfo, Slot as S};
        use crate::{Kinds, Scope, Type};
    })?;
    file.items(operations(model))?.items(flags(model))?.items(builtins(model))?;
    let count = model.operations().count();
    file.table(&format!("pub(crate) static INFO: [OpInfo; {count}] = "), model.operations().map(row));
    Ok(file)
}

fn documented(text: &str) -> TokenStream {
    let text = format!(" {text}");
    quote!(#[doc = #text])
}

fn operations(model: &Model) -> TokenStream {
    let variants: Vec<_> = model.operations().map(|op| format_ident!("{}", op.name.to_upper_camel_case())).collect();
    let docs = model.operations().map(|op| documented(&format!("`{}`. {}", op.signature.text, op.doc)));
    let names = model.operations().map(|op| &op.name);
    let properties = Property::ALL.iter().map(|&(property, doc)| {
        let name = format!("{property:?}").to_snake_case();
        let is_verb = matches!(property, Property::Reads | Property::Writes);
        let method = if is_verb { format_ident!("{name}") } else { format_ident!("is_{name}") };
        let (doc, bit) = (documented(doc), Literal::u16_unsuffixed(1 << property as u16));
        quote! {
            #doc
            #[inline]
            pub fn #method(self) -> bool { self.info().properties & #bit != 0 }
        }
    });
    quote! {
        /// What an instruction does.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Op { #(#docs #variants,)* }

        impl Op {
            /// Every operation.
            pub const ALL: &[Self] = &[#(Self::#variants),*];

            /// The operation that IR text calls `name`.
            pub fn named(name: &str) -> Option<Self> {
                Some(match name { #(#names => Self::#variants,)* _ => return None })
            }

            #(#properties)*
        }
    }
}

fn row(operation: &Operation) -> String {
    let slot = |slot: &Slot| match slot {
        Slot::Fixed(scalar) => format!("S::Fixed(Type::{})", scalar.to_string().to_uppercase()),
        Slot::Whole(variable) => format!("S::Whole({:?}, Kinds({:#x}))", variable.letter, variable.range.0),
        Slot::Component(variable) => format!("S::Component({:?})", variable.letter),
        Slot::Described => "S::Described".to_owned(),
    };
    let list = |slots: &[Slot]| slots.iter().map(slot).collect::<Vec<_>>().join(", ");
    let Operation { name, signature, attribute, properties, .. } = operation;
    let properties: u16 = properties.iter().map(|&property| 1 << property as u16).sum();
    format!(
        "OpInfo::new({name:?}, A::{attribute:?}, {properties:#x}, (&[{}], {}), (&[{}], {}))",
        list(&signature.operands),
        signature.more_operands,
        list(&signature.results),
        signature.more_results
    )
}

fn flags(model: &Model) -> TokenStream {
    let constants: Vec<_> = model.flags().map(|name| format_ident!("{}", name.to_shouty_snake_case())).collect();
    let docs = model.flags.iter().map(|flag| documented(&flag.doc));
    let bits = (0..constants.len()).map(|place| Literal::u32_unsuffixed(1 << place));
    let names = model.flags();
    quote! {
        impl Flags {
            #(#docs pub const #constants: Self = Self(#bits);)*
            /// Every flag, with its name in IR text.
            pub const ALL: &[(Self, &str)] = &[#((Self::#constants, #names)),*];
        }
    }
}

fn builtins(model: &Model) -> TokenStream {
    let all = &model.builtins;
    let variants: Vec<_> = all.iter().map(|row| format_ident!("{}", row.name.to_upper_camel_case())).collect();
    let docs = all.iter().map(|row| documented(&row.doc));
    let names = all.iter().map(|row| &row.name);
    let components = all.iter().map(|row| Literal::u8_unsuffixed(row.components));
    let scopes = all.iter().map(|row| match row.varies_by {
        Variation::Invocation => quote!(Invocation),
        Variation::Subgroup => quote!(Subgroup),
        Variation::Workgroup => quote!(Workgroup),
        Variation::Dispatch => quote!(Device),
    });
    quote! {
        /// A value that the dispatch gives to each invocation.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Builtin { #(#docs #variants,)* }

        impl Builtin {
            /// Every built-in value.
            pub const ALL: &[Self] = &[#(Self::#variants),*];

            /// Its name in IR text.
            pub fn name(self) -> &'static str { match self { #(Self::#variants => #names,)* } }

            /// How many components it has.
            pub fn components(self) -> u8 { match self { #(Self::#variants => #components,)* } }

            /// The widest scope whose invocations all see one value.
            pub fn uniform_in(self) -> Scope { match self { #(Self::#variants => Scope::#scopes,)* } }
        }
    }
}
