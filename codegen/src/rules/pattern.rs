//! Left sides: their types, their commuted variants, and the Rust that tests them.

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::body::{Binding, Scope};
use super::syntax::{Index, Literal, Pattern, Shape};
use super::types::{Letters, Unknown};
use crate::ir::{self, Attribute, Property, Scalar, ScalarSet};

/// Types `pattern`, and names its parts in `scope`. Gives it back with each node's possible types, and the root's type.
pub(super) fn check(pattern: &Pattern, scope: &mut Scope) -> Result<(Pattern, Unknown), String> {
    let mut unknowns = Vec::new();
    let root = infer(pattern, scope, &mut unknowns)?;
    let mut typed = pattern.clone();
    let mut sets = unknowns.into_iter().map(|unknown| scope.types.set(unknown));
    fill(&mut typed, &mut sets);
    Ok((typed, root))
}

fn infer(pattern: &Pattern, scope: &mut Scope, unknowns: &mut Vec<Unknown>) -> Result<Unknown, String> {
    let own = *unknowns.push_mut(scope.types.fresh(pattern.stated));
    let implied = match &pattern.shape {
        Shape::Any | Shape::Constant => scope.types.fresh(ScalarSet::ANY),
        Shape::Literal(literal) => scope.types.fresh(match literal {
            Literal::Int(_) => ScalarSet::INT.or(ScalarSet::of(Scalar::Bool)),
            Literal::Float(_) => ScalarSet::FLOAT,
            Literal::Bool(_) => ScalarSet::of(Scalar::Bool),
        }),
        Shape::Op { name, flags, index, operands } => {
            let operation = operation(scope.library.ir, name, operands.len(), index.is_some())?;
            flag_set(scope.library.ir, flags)?;
            if let Some(Index::Named(name)) = index {
                scope.names.push((name.clone(), Binding::Number));
            }
            let mut letters = Letters::new();
            for (slot, operand) in operation.signature.operands.iter().zip(operands) {
                let (wanted, found) = (scope.types.slot(slot, &mut letters), infer(operand, scope, unknowns)?);
                scope.types.unify(wanted, found)?;
            }
            scope.types.slot(operation.signature.results.first().unwrap_or(&ir::Slot::Described), &mut letters)
        }
    };
    scope.types.unify(implied, own)?;
    if let Some(name) = &pattern.name {
        match scope.lookup(name) {
            Some(Binding::Value(earlier) | Binding::Constant(earlier)) => scope.types.unify(earlier, own)?,
            _ if pattern.shape == Shape::Constant => scope.names.push((name.clone(), Binding::Constant(own))),
            _ => scope.names.push((name.clone(), Binding::Value(own))),
        }
    }
    Ok(own)
}

fn fill(pattern: &mut Pattern, sets: &mut impl Iterator<Item = ScalarSet>) {
    pattern.possible = sets.next().unwrap_or(pattern.stated);
    if let Shape::Op { operands, .. } = &mut pattern.shape {
        operands.iter_mut().for_each(|operand| fill(operand, sets));
    }
}

/// The operation that a rule names, if it is used rightly.
pub(super) fn operation<'a>(
    ir: &'a ir::Model,
    name: &str,
    count: usize,
    has_index: bool,
) -> Result<&'a ir::Operation, String> {
    let operation =
        ir.operation(name).ok_or_else(|| unknown("operation", name, ir.operations().map(|op| &*op.name)))?;
    let signature = &operation.signature;
    if signature.more_operands || signature.more_results {
        Err(format!("`{name}` has a variable number of operands or results, so a rule cannot use it"))
    } else if signature.operands.len() != count {
        Err(format!("`{name}` takes {} operands, not {count}", signature.operands.len()))
    } else if has_index && operation.attribute != Attribute::Index {
        Err(format!("`{name}` carries no index"))
    } else {
        Ok(operation)
    }
}

/// Says that `name` is not among `known`, and which of them it resembles.
pub(super) fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let near =
        known.map(|other| (strsim::damerau_levenshtein(name, other), other)).min().filter(|(edits, _)| *edits <= 2);
    format!("unknown {kind} `{name}`{}", near.map_or(String::new(), |(_, other)| format!("; did you mean `{other}`?")))
}

/// The Rust for a set of the IR's flags.
pub(super) fn flag_set(ir: &ir::Model, flags: &[String]) -> Result<TokenStream, String> {
    if let Some(flag) = flags.iter().find(|flag| !ir.flags().any(|known| known == *flag)) {
        return Err(unknown("flag", flag, ir.flags()));
    }
    let constants = flags.iter().map(|flag| format_ident!("{}", flag.to_shouty_snake_case()));
    Ok(if flags.is_empty() { quote!(Flags::NONE) } else { quote!(#(Flags::#constants)|*) })
}

/// The Rust for an operation of the IR.
pub(super) fn op_path(name: &str) -> TokenStream {
    let variant = format_ident!("{}", name.to_upper_camel_case());
    quote!(Op::#variant)
}

/// The name of what gives the root's operand at `place`. Many rules ask that, so it is looked up once.
pub(super) fn producer(place: impl std::fmt::Display) -> Ident {
    format_ident!("producer{}", place.to_string())
}

/// `pattern` with each order of the operands of its commutative operations, less those that put a constant on the left
/// if the IR `is_sorted`.
pub(super) fn variants(pattern: &Pattern, ir: &ir::Model, is_sorted: bool) -> Vec<Pattern> {
    let Shape::Op { name, flags, index, operands } = &pattern.shape else { return vec![pattern.clone()] };
    let mut lists = operands.iter().fold(vec![Vec::new()], |lists: Vec<Vec<Pattern>>, operand| {
        let choices = variants(operand, ir, is_sorted);
        lists
            .iter()
            .flat_map(|list| choices.iter().map(|choice| [list, std::slice::from_ref(choice)].concat()))
            .collect()
    });
    let is_constant = |operand: &Pattern| matches!(operand.shape, Shape::Constant | Shape::Literal(_));
    let keeps_order = is_sorted && operands.get(1).is_some_and(is_constant);
    if !keeps_order && ir.operation(name).is_some_and(|operation| operation.is(Property::Commutative)) {
        for place in 0..lists.len() {
            let mut swapped = lists[place].clone();
            swapped.swap(0, 1);
            lists.push(swapped);
        }
    }
    let shape = |operands| Shape::Op { name: name.clone(), flags: flags.clone(), index: index.clone(), operands };
    lists.into_iter().map(|operands| Pattern { shape: shape(operands), ..pattern.clone() }).collect()
}

/// Calls `visit` for each node, with its path from the root.
pub(super) fn walk<'a>(pattern: &'a Pattern, path: &str, visit: &mut impl FnMut(&'a Pattern, &str)) {
    visit(pattern, path);
    if let Shape::Op { operands, .. } = &pattern.shape {
        operands.iter().enumerate().for_each(|(place, operand)| walk(operand, &format!("{path}{place}"), visit));
    }
}

/// The tests that match `pattern` against `inst`, whose result is `root`, and that bind its names.
pub(super) fn tests(pattern: &Pattern, ir: &ir::Model) -> Result<Vec<TokenStream>, String> {
    let mut tests = Tests { ir, list: Vec::new(), bound: Vec::new() };
    if let Some(name) = &pattern.name {
        let value = tests.bind(name);
        tests.list.push(quote!(let #value = root));
    }
    tests.node(pattern, &format_ident!("root"), "")?;
    Ok(tests.list)
}

struct Tests<'a> {
    ir: &'a ir::Model,
    list: Vec<TokenStream>,
    bound: Vec<String>,
}

impl Tests<'_> {
    fn bind(&mut self, name: &str) -> Ident {
        self.bound.push(name.to_owned());
        Binding::value(name)
    }

    fn node(&mut self, pattern: &Pattern, value: &Ident, path: &str) -> Result<(), String> {
        let is_root = path.is_empty();
        if pattern.stated != ScalarSet::ANY {
            let kinds = syn::LitInt::new(&format!("{:#x}", pattern.stated.0), Span::call_site());
            let kinds = quote!(Kinds(#kinds));
            self.list.push(if is_root { quote!(kind.intersects(#kinds)) } else { quote!(cx.is(#value, #kinds)) });
        }
        match &pattern.shape {
            Shape::Any => {}
            Shape::Constant => {
                let number = Binding::number(pattern.name.as_deref().unwrap_or("_"));
                self.list.push(quote!(let Some(#number) = cx.number(#value)));
            }
            Shape::Literal(Literal::Float(number)) => self.list.push(quote!(cx.is_float(#value, #number))),
            Shape::Literal(Literal::Int(bits)) => self.list.push(quote!(cx.is_int(#value, #bits))),
            Shape::Literal(Literal::Bool(truth)) => self.list.push(quote!(cx.is_int(#value, u64::from(#truth)))),
            Shape::Op { name, flags, index, operands } => {
                let inst = format_ident!("inst{path}");
                if !is_root {
                    let op = op_path(name);
                    let producer =
                        if path.len() == 1 { producer(path).into_token_stream() } else { quote!(cx.made_by(#value)) };
                    self.list.push(quote!(let Some((#inst, #op)) = #producer));
                }
                if !flags.is_empty() {
                    let flags = flag_set(self.ir, flags)?;
                    self.list.push(quote!(cx.flags(#inst).contains(#flags)));
                }
                match index {
                    Some(Index::Equal(index)) => self.list.push(quote!(cx.index(#inst) == Some(#index))),
                    Some(Index::Named(name)) => {
                        let number = Binding::number(name);
                        self.list.push(quote!(let Some(#number) = cx.index(#inst)));
                    }
                    None => {}
                }
                self.operands(operands, &inst, path)?;
            }
        }
        Ok(())
    }

    fn operands(&mut self, operands: &[Pattern], inst: &Ident, path: &str) -> Result<(), String> {
        let mut repeats = Vec::new();
        let mut value_of = |(place, operand): (usize, &Pattern)| match &operand.name {
            Some(name) if !self.bound.contains(name) => self.bind(name),
            name => {
                let value = format_ident!("operand{path}{place}");
                repeats.extend(name.as_deref().map(Binding::value).map(|earlier| quote!(#value == #earlier)));
                value
            }
        };
        let values: Vec<_> = operands.iter().enumerate().map(&mut value_of).collect();
        self.list.push(match path {
            "" => quote!(let [#(#values),*] = operands),
            _ => quote!(let Some([#(#values),*]) = cx.operands(#inst)),
        });
        self.list.extend(repeats);
        let mut nodes = operands.iter().zip(&values).enumerate();
        nodes.try_for_each(|(place, (operand, value))| self.node(operand, value, &format!("{path}{place}")))
    }
}
