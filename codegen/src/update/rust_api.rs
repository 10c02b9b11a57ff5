//! The public names of generated Rust, read from its text, so that no emitter can change one unseen.

use std::collections::BTreeMap;
use std::path::Path;

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{FnArg, ImplItem, Item, Signature, Visibility};

use super::Break;
use super::folder::files_under;
use crate::Output;

/// Each public path, with its type or signature.
type Api = BTreeMap<String, String>;

/// How many names `output` adds to the crate in the folder `package`, and which it takes away or changes.
pub(super) fn compare(root: &Path, package: &str, output: &Output) -> (usize, Vec<Break>) {
    let (mut before, mut after) = (Api::new(), Api::new());
    let present = files_under(root, package);
    for (path, new) in output.files().filter(|(path, _)| present.iter().any(|known| known == path)) {
        let old = std::fs::read_to_string(root.join(path)).unwrap_or_default();
        if old != new {
            read(&old, &mut before);
            read(new, &mut after);
        }
    }
    let added = after.keys().filter(|path| !before.contains_key(*path)).count();
    let is_gone = |path: &str| before.contains_key(path) && !after.contains_key(path);
    // The fields of a variant that goes are no further news.
    let is_news = |path: &str| !path.split_once('.').is_some_and(|(variant, _)| is_gone(variant));
    let broken = before.iter().filter(|&(path, signature)| after.get(path) != Some(signature) && is_news(path));
    let broken = broken.map(|(path, signature)| Break {
        path: path.clone(),
        before: signature.clone(),
        after: after.get(path).cloned(),
    });
    (added, broken.collect())
}

fn read(text: &str, api: &mut Api) {
    // Most of the bytes are in tables that declare nothing public.
    if ["pub enum ", "pub const ", "pub fn ", "decoded! {"].iter().any(|start| text.contains(start))
        && let Ok(file) = syn::parse_file(text)
    {
        items(&file.items, "", api);
    }
}

fn items(list: &[Item], module: &str, api: &mut Api) {
    let is_public = |visibility: &Visibility| matches!(visibility, Visibility::Public(_));
    for item in list {
        match item {
            Item::Mod(inner) if is_public(&inner.vis) => {
                items(
                    inner.content.as_ref().map_or(&[], |content| &content.1),
                    &format!("{module}{}::", inner.ident),
                    api,
                );
            }
            Item::Enum(declared) if is_public(&declared.vis) => {
                for variant in &declared.variants {
                    let path = format!("{module}{}::{}", declared.ident, variant.ident);
                    let fields = variant.fields.iter().zip(variant.fields.members());
                    api.extend(fields.map(|(field, member)| (format!("{path}.{}", text(&member)), text(&field.ty))));
                    api.insert(path, "variant".into());
                }
            }
            Item::Macro(call) if call.mac.path.is_ident("decoded") => items(decoded(&call.mac).as_slice(), module, api),
            Item::Impl(block) if block.trait_.is_none() => {
                let path = |name: String| format!("{module}{}::{name}", text(&block.self_ty));
                for member in &block.items {
                    let members = match member {
                        ImplItem::Const(it) if is_public(&it.vis) => vec![(it.ident.to_string(), text(&it.ty))],
                        ImplItem::Fn(it) if is_public(&it.vis) => vec![(it.sig.ident.to_string(), signature(&it.sig))],
                        ImplItem::Macro(it) => members_of_macro(&it.mac),
                        _ => continue,
                    };
                    api.extend(members.into_iter().map(|(name, signature)| (path(name), signature)));
                }
            }
            _ => {}
        }
    }
}

/// The types that a caller gives, in order. The names of parameters are no part of a signature.
fn signature(signature: &Signature) -> String {
    let types = signature
        .inputs
        .iter()
        .filter_map(|input| if let FnArg::Typed(it) = input { Some(text(&it.ty)) } else { None });
    format!("fn({}) {}", types.collect::<Vec<_>>().join(", "), text(&signature.output)).trim_end().to_owned()
}

/// The enum that `decoded! { DOC, 'a, OPCODE Name { fields } … }` declares.
fn decoded(call: &syn::Macro) -> Option<Item> {
    let tokens: Vec<_> = call.tokens.clone().into_iter().collect();
    let variants = tokens.windows(2).filter(|pair| matches!(pair, [TokenTree::Ident(_), TokenTree::Group(_)]));
    let variants = variants.map(|pair| quote::quote!(#(#pair)*));
    syn::parse2(quote::quote!(pub enum Decoded { #(#variants),* })).ok()
}

/// What a macro of `opsmith-spirv` declares in an `impl`.
fn members_of_macro(call: &syn::Macro) -> Vec<(String, String)> {
    let names = call.tokens.clone().into_iter().filter(|token| matches!(token, TokenTree::Ident(_)));
    let typed = |ty: &'static str| move |name: TokenTree| (name.to_string(), ty.to_owned());
    match text(&call.path).as_str() {
        "constants" => names.map(typed("Self")).collect(),
        "group" => names.take(1).map(typed("fn() -> bool")).collect(),
        _ => method_of_macro(call).into_iter().collect(),
    }
}

/// Reads `method!(FORM …, name(parameters))`, which the SPIR-V builder has for most instructions.
fn method_of_macro(call: &syn::Macro) -> Option<(String, String)> {
    let tokens: Vec<_> = call.tokens.clone().into_iter().collect();
    let [form, .., TokenTree::Ident(name), TokenTree::Group(parameters)] = &tokens[..] else { return None };
    let parameters = parameters.stream();
    let declaration = match form.to_string().as_str() {
        "plain" => quote::quote!(fn f(#parameters)),
        "untyped" => quote::quote!(fn f(#parameters) -> Id),
        _ => quote::quote!(fn f(result_type: Id, #parameters) -> Id),
    };
    Some((name.to_string(), signature(&syn::parse2(declaration).ok()?)))
}

fn text(tokens: &impl ToTokens) -> String {
    let spaced = tokens.to_token_stream().to_string();
    [(" :: ", "::"), (" < ", "<"), (" >", ">"), ("& ", "&"), (" ,", ",")]
        .iter()
        .fold(spaced, |text, (from, to)| text.replace(from, to))
}
