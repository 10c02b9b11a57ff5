//! Conditions and numbers: their Rust, and what they say for comparing rules.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::body::{Binding, Scope};
use super::dialect::Targets;
use super::syntax::{Call, Expr, ExprKind, Gives, Literal};
use crate::Result;

/// One condition of a rule.
pub(super) struct Condition<'a> {
    pub(super) test: TokenStream,
    pub(super) meaning: Meaning<'a>,
}

pub(super) enum Meaning<'a> {
    /// It holds on just these targets.
    On(Targets),
    /// It holds if the subject has, or has not, the value.
    Fact { subject: Expr<'a>, value: String, holds: bool },
}

impl<'a> Scope<'a, '_> {
    pub(super) fn condition(&mut self, expr: &Expr<'a>) -> Result<Condition<'a>> {
        let fact = |subject: &Expr<'a>, value: String, holds| Meaning::Fact { subject: subject.clone(), value, holds };
        let (test, meaning) = match &expr.kind {
            ExprKind::Unary("!", inner) => {
                let Condition { test, meaning } = self.condition(inner)?;
                let meaning = match meaning {
                    Meaning::On(targets) => Meaning::On(self.library.dialect.targets().without(targets)),
                    Meaning::Fact { subject, value, holds } => Meaning::Fact { subject, value, holds: !holds },
                };
                (quote!(!(#test)), meaning)
            }
            ExprKind::Call(Call { name, arguments, .. }) if name == "has" => {
                let [Expr { kind: ExprKind::Name(name) | ExprKind::Text(name), .. }] = &arguments[..] else {
                    return Err(expr.place.error("`has` takes an opcode, or a feature in quotes"));
                };
                let (targets, test) = self.library.dialect.has(name).map_err(|cause| expr.place.error(cause))?;
                (test, Meaning::On(targets))
            }
            ExprKind::Call(_) => match self.ask(expr)? {
                (test, Gives::Truth) => (test, fact(expr, String::new(), true)),
                _ => return Err(expr.place.error("this is not a guard")),
            },
            ExprKind::Is(query, variant) => match self.ask(query)? {
                (answer, Gives::Variant(name)) => {
                    let (name, value) = (format_ident!("{name}"), format_ident!("{variant}"));
                    (quote!(#answer == #name::#value), fact(query, variant.clone(), true))
                }
                _ => return Err(expr.place.error("this is not a query")),
            },
            ExprKind::Binary(operator @ ("==" | "!=" | "<" | "<=" | ">" | ">="), left, right) => {
                let (a, b, symbol) = (self.number(left)?, self.number(right)?, symbol(operator));
                let less = |a: &Expr<'a>, b: &Expr<'a>| Expr {
                    kind: ExprKind::Binary("<", Box::new(a.clone()), Box::new(b.clone())),
                    ..expr.clone()
                };
                let meaning = match (*operator, &right.kind) {
                    ("==" | "!=", ExprKind::Literal(Literal::Int(bits))) => {
                        fact(left, bits.to_string(), *operator == "==")
                    }
                    ("<" | ">=", _) => fact(&less(left, right), String::new(), *operator == "<"),
                    (">" | "<=", _) => fact(&less(right, left), String::new(), *operator == ">"),
                    _ => fact(expr, String::new(), true),
                };
                (quote!(#a #symbol #b), meaning)
            }
            _ => return Err(expr.place.error("expected a condition")),
        };
        Ok(Condition { test, meaning })
    }

    /// Whether `expr` is known while the rule runs, and needs no instruction.
    pub(super) fn is_number(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Name(name) => self.lookup(name) == Some(Binding::Number),
            ExprKind::Call(call) => {
                call.name == "bits"
                    || self.library.header(&call.name).is_some_and(|header| header.gives == Gives::Number)
            }
            _ => true,
        }
    }

    /// The Rust for a `u64`.
    pub(super) fn number(&mut self, expr: &Expr<'a>) -> Result<TokenStream> {
        Ok(match &expr.kind {
            ExprKind::Literal(Literal::Int(bits)) => quote!(#bits),
            ExprKind::Name(name) if matches!(self.lookup(name), Some(Binding::Number | Binding::Constant(_))) => {
                let number = Binding::number(name);
                quote!(#number)
            }
            ExprKind::Unary(operator @ ("-" | "~"), operand) => {
                let operand = self.number(operand)?;
                if *operator == "-" { quote!(#operand.wrapping_neg()) } else { quote!((!#operand)) }
            }
            ExprKind::Binary(operator, left, right) => {
                let (a, b, symbol) = (self.number(left)?, self.number(right)?, symbol(operator));
                match *operator {
                    "+" => quote!(#a.wrapping_add(#b)),
                    "-" => quote!(#a.wrapping_sub(#b)),
                    "*" => quote!(#a.wrapping_mul(#b)),
                    "/" => quote!(#a.checked_div(#b).unwrap_or(0)),
                    "%" => quote!(#a.checked_rem(#b).unwrap_or(0)),
                    "<<" => quote!(#a.unbounded_shl(#b.min(64) as u32)),
                    ">>" => quote!(#a.unbounded_shr(#b.min(64) as u32)),
                    "&" | "|" | "^" => quote!((#a #symbol #b)),
                    _ => return Err(expr.place.error("a comparison is not a number")),
                }
            }
            ExprKind::Call(Call { name, arguments, .. }) if name == "bits" => {
                let ty = match &arguments[..] {
                    [Expr { kind: ExprKind::Name(name), .. }] => self.lookup(name).and_then(|binding| binding.ty(name)),
                    _ => None,
                };
                let ty = ty.ok_or_else(|| expr.place.error("`bits` takes the name of a value"))?;
                quote!(u64::from(cx.pool().component(#ty).bits()))
            }
            ExprKind::Call(_) if self.is_number(expr) => self.ask(expr)?.0,
            _ => return Err(expr.place.error("expected a number")),
        })
    }

    /// Calls a guard, a query or a computation. These emit nothing, so their terms must exist already.
    fn ask(&mut self, expr: &Expr<'a>) -> Result<(TokenStream, Gives)> {
        let ExprKind::Call(call) = &expr.kind else { return Err(expr.place.error("expected a call")) };
        let header =
            self.library.header(&call.name).ok_or_else(|| expr.place.error(self.library.unknown(&call.name)))?;
        let emitted = self.lines.len();
        let (arguments, _) = self.arguments(call, &header.parameters, expr.place)?;
        if self.lines.len() != emitted {
            return Err(expr
                .place
                .error(format!("`{}` emits nothing, so give it names, numbers or a `value`", call.name)));
        }
        self.uses.push((call.name.clone(), expr.place));
        let method = format_ident!("{}", call.name);
        Ok((quote!(cx.#method(#(#arguments),*)), header.gives.clone()))
    }
}

fn symbol(operator: &str) -> TokenStream {
    operator.parse().unwrap_or_default()
}

/// Spells `expr` with each name replaced by `path_of` it, so that two rules which say the same thing agree.
pub(super) fn spell(expr: &Expr, path_of: &impl Fn(&str) -> String) -> String {
    match &expr.kind {
        ExprKind::Name(name) => path_of(name),
        ExprKind::Literal(literal) => format!("{literal:?}"),
        ExprKind::Text(text) => text.clone(),
        ExprKind::Unary(operator, operand) => format!("{operator}{}", spell(operand, path_of)),
        ExprKind::Binary(operator, left, right) => {
            format!("({}{operator}{})", spell(left, path_of), spell(right, path_of))
        }
        ExprKind::Is(query, variant) => format!("{} is {variant}", spell(query, path_of)),
        ExprKind::Call(call) => {
            let arguments: Vec<_> = call.arguments.iter().map(|argument| spell(argument, path_of)).collect();
            format!("{}({})", call.name, arguments.join(","))
        }
    }
}
