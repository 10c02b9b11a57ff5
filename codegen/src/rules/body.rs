//! Right sides: their types, and the Rust that builds them.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::dialect::{Emission, Targets};
use super::set::Library;
use super::syntax::{Call, Clause, Expr, ExprKind, Gives, Literal, Parameter, Place};
use super::types::{Letters, Types, Unknown};
use crate::Result;
use crate::ir::{Scalar, ScalarSet, Slot};

/// What a name stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Binding {
    /// An IR value that the pattern matched.
    Value(Unknown),
    /// The same, and also its bits.
    Constant(Unknown),
    Term(Unknown),
    Number,
    Opcode,
}

impl Binding {
    pub(super) fn value(name: &str) -> Ident {
        format_ident!("value_{}", name.replace('.', "_"))
    }

    pub(super) fn number(name: &str) -> Ident {
        format_ident!("number_{}", name.replace('.', "_"))
    }

    pub(super) fn term(name: &str) -> Ident {
        format_ident!("term_{}", name.replace('.', "_"))
    }

    /// The Rust for its type.
    pub(super) fn ty(self, name: &str) -> Option<TokenStream> {
        let (value, term) = (Self::value(name), Self::term(name));
        match self {
            Self::Value(_) | Self::Constant(_) => Some(quote!(cx.type_of(#value))),
            Self::Term(_) => Some(quote!(cx.term_type(#term))),
            Self::Number | Self::Opcode => None,
        }
    }
}

/// One statement of a right side.
pub(super) enum Line<'a> {
    Done(TokenStream),
    /// Binds a type that is known only once the whole rule is typed.
    Type {
        name: Ident,
        unknown: Unknown,
        is_scalar: bool,
        place: Place<'a>,
    },
}

/// A term that has been computed, and its type.
type Typed = (Ident, Unknown);

/// The state of compiling one rule or clause.
pub(super) struct Scope<'a, 'l> {
    pub(super) library: &'l Library<'a>,
    pub(super) types: Types,
    pub(super) names: Vec<(String, Binding)>,
    pub(super) lines: Vec<Line<'a>>,
    /// Everything that it calls.
    pub(super) uses: Vec<(String, Place<'a>)>,
    /// The targets that its own conditions admit.
    pub(super) targets: Targets,
    /// Rust for types that exist from a line on.
    witnesses: Vec<(usize, Unknown, TokenStream)>,
}

impl<'a, 'l> Scope<'a, 'l> {
    pub(super) fn new(library: &'l Library<'a>) -> Self {
        let (names, lines, uses, witnesses) = Default::default();
        Self { library, types: Types::new(), names, lines, uses, targets: library.dialect.targets(), witnesses }
    }

    pub(super) fn lookup(&self, name: &str) -> Option<Binding> {
        self.names.iter().rfind(|(known, _)| known == name).map(|(_, binding)| *binding)
    }

    /// Ends the left side. `root` is the type of the matched instruction's result, which Rust has as `shape`.
    pub(super) fn begin_right_side(&mut self, root: Option<Unknown>) {
        self.types.give(self.library.dialect.erasure());
        self.witnesses.extend(root.map(|root| (0, root, quote!(shape))));
        for (name, binding) in &self.names {
            if let Binding::Value(unknown) | Binding::Constant(unknown) | Binding::Term(unknown) = *binding {
                self.witnesses.extend(binding.ty(name).map(|ty| (0, unknown, ty)));
            }
        }
    }

    /// The statements of a right side, and the terms that it gives, which must be as `wanted`.
    pub(super) fn right_side(
        &mut self,
        clause: &Clause<'a>,
        wanted: &[(Slot, Unknown)],
    ) -> Result<(TokenStream, Vec<Ident>)> {
        for (names, expr) in &clause.steps {
            if let [name] = &names[..]
                && self.is_number(expr)
                && expr.stated.is_none()
            {
                let (number, value) = (Binding::number(name), self.number(expr)?);
                self.lines.push(Line::Done(quote!(let #number = #value;)));
                self.names.push((name.clone(), Binding::Number));
                continue;
            }
            for (name, (value, unknown)) in names.iter().zip(self.terms(expr, names.len())?) {
                let term = Binding::term(name);
                self.lines.push(Line::Done(quote!(let #term = #value;)));
                self.names.push((name.clone(), Binding::Term(unknown)));
            }
        }
        let found = match &clause.results[..] {
            [call] if wanted.len() > 1 => self.terms(call, wanted.len())?,
            results if results.len() == wanted.len() => {
                let result = |(expr, (slot, _)): (&Expr<'a>, &(Slot, Unknown))| self.term(expr, slot, None);
                results.iter().zip(wanted).map(result).collect::<Result<_>>()?
            }
            results => {
                return Err(clause.place.error(format!("expected {} results, found {}", wanted.len(), results.len())));
            }
        };
        for ((_, wanted), (_, found)) in wanted.iter().zip(&found) {
            self.types.unify(*wanted, *found).map_err(|cause| clause.results[0].place.error(cause))?;
        }
        let lines = self.lines.iter().enumerate().map(|(index, line)| self.finish(index, line));
        Ok((lines.collect::<Result<_>>()?, found.into_iter().map(|(term, _)| term).collect()))
    }

    fn finish(&self, index: usize, line: &Line) -> Result<TokenStream> {
        let (name, unknown, is_scalar, place) = match line {
            Line::Done(tokens) => return Ok(tokens.clone()),
            Line::Type { name, unknown, is_scalar, place } => (name, *unknown, *is_scalar, place),
        };
        let witness =
            self.witnesses.iter().find(|(from, other, _)| *from <= index && self.types.are_one(unknown, *other));
        if !is_scalar && witness.is_some_and(|(.., ty)| ty.to_string() == "shape") {
            return Ok(quote!(let #name = shape;));
        }
        let known = self.types.set(unknown).single().and_then(type_path);
        let scalar = known.or(witness.map(|(.., ty)| quote!(cx.pool().component(#ty))));
        let scalar = scalar.ok_or_else(|| place.error("nothing says which type this has; state it, as in `1:i32`"))?;
        Ok(if is_scalar { quote!(let #name = #scalar;) } else { quote!(let #name = cx.shaped(#scalar, shape);) })
    }

    fn temporary(&self) -> Ident {
        format_ident!("t{}", self.lines.len())
    }

    fn bind(&mut self, value: TokenStream) -> Ident {
        let name = self.temporary();
        self.lines.push(Line::Done(quote!(let #name = #value;)));
        name
    }

    fn later_type(&mut self, unknown: Unknown, is_scalar: bool, place: Place<'a>) -> TokenStream {
        let name = self.temporary();
        self.lines.push(Line::Type { name: name.clone(), unknown, is_scalar, place });
        quote!(#name)
    }

    fn terms(&mut self, expr: &Expr<'a>, count: usize) -> Result<Vec<Typed>> {
        match &expr.kind {
            ExprKind::Call(call) if !self.is_number(expr) => self.call(call, expr, count),
            _ if count == 1 => Ok(vec![self.term(expr, &Slot::Described, None)?]),
            _ => Err(expr.place.error(format!("this gives one result, not {count}"))),
        }
    }

    /// Computes `expr` for `slot`. `peer` is an operand that has the same type.
    fn term(&mut self, expr: &Expr<'a>, slot: &Slot, peer: Option<&Ident>) -> Result<Typed> {
        match &expr.kind {
            _ if self.is_number(expr) => self.constant(expr, slot, peer),
            ExprKind::Call(call) => Ok(self.call(call, expr, 1)?.remove(0)),
            ExprKind::Name(name) => match self.lookup(name) {
                Some(Binding::Term(unknown)) => Ok((Binding::term(name), unknown)),
                Some(Binding::Value(unknown) | Binding::Constant(unknown)) => {
                    let value = Binding::value(name);
                    let is_term = self.library.dialect.terms_are_values();
                    Ok((if is_term { value } else { self.bind(quote!(cx.term(#value))) }, unknown))
                }
                _ => Err(expr.place.error(format!("no value is called `{name}`"))),
            },
            _ => Err(expr.place.error("expected a value")),
        }
    }

    fn constant(&mut self, expr: &Expr<'a>, slot: &Slot, peer: Option<&Ident>) -> Result<Typed> {
        let natural = match expr.kind {
            ExprKind::Literal(Literal::Float(_)) => ScalarSet::FLOAT,
            ExprKind::Literal(Literal::Bool(_)) => ScalarSet::of(Scalar::Bool),
            _ => ScalarSet::ANY,
        };
        let declared = expr.stated.or(if let Slot::Fixed(scalar) = slot { Some(*scalar) } else { None });
        let set = natural.and(declared.map_or(ScalarSet::ANY, ScalarSet::of));
        if let Some(declared) = declared.filter(|_| set.is_empty()) {
            return Err(expr.place.error(format!("type error: expected {declared}, found {natural}")));
        }
        let unknown = self.types.fresh(set);
        let ty = match (declared.and_then(type_path), slot, peer) {
            (_, Slot::Whole(_), Some(peer)) if expr.stated.is_none() => quote!(cx.term_type(#peer)),
            (Some(scalar), Slot::Fixed(_) | Slot::Component(_), _) => scalar,
            (Some(scalar), ..) => {
                let shaped = self.bind(quote!(cx.shaped(#scalar, shape)));
                quote!(#shaped)
            }
            (None, ..) => self.later_type(unknown, matches!(slot, Slot::Component(_)), expr.place),
        };
        let constant = match expr.kind {
            ExprKind::Literal(Literal::Float(number)) => quote!(cx.float(#ty, #number)),
            ExprKind::Literal(Literal::Bool(truth)) => quote!(cx.constant(#ty, u64::from(#truth))),
            _ => self.number(expr).map(|bits| quote!(cx.constant(#ty, #bits)))?,
        };
        Ok((self.bind(constant), unknown))
    }

    /// Computes a call's arguments, and says what the letters of its signature stand for.
    pub(super) fn arguments(
        &mut self,
        call: &Call<'a>,
        parameters: &[Parameter],
        place: Place,
    ) -> Result<(Vec<TokenStream>, Letters)> {
        if call.arguments.len() != parameters.len() {
            return Err(place.error(format!(
                "`{}` takes {} operands, not {}",
                call.name,
                parameters.len(),
                call.arguments.len()
            )));
        }
        let (mut arguments, mut letters) = (vec![TokenStream::new(); parameters.len()], Letters::new());
        let mut peers: Vec<(&Slot, Ident)> = Vec::new();
        // Constants come last, so that they can take their type from another operand.
        let mut order: Vec<_> = (0..parameters.len()).collect();
        order.sort_by_key(|&index| self.is_number(&call.arguments[index]));
        for index in order {
            let argument = &call.arguments[index];
            arguments[index] = match &parameters[index] {
                Parameter::Number => self.number(argument)?,
                Parameter::Term(slot) => {
                    let peer = peers.iter().find(|(other, _)| *other == slot).map(|(_, peer)| peer);
                    let (term, found) = self.term(argument, slot, peer)?;
                    let wanted = self.types.slot(slot, &mut letters);
                    let unified = self.types.unify(wanted, found);
                    unified.map_err(|cause| {
                        argument.place.error(format!("{cause}, in operand {} of `{}`", index + 1, call.name))
                    })?;
                    peers.push((slot, term.clone()));
                    quote!(#term)
                }
                parameter => self.named_argument(argument, parameter)?,
            };
        }
        Ok((arguments, letters))
    }

    fn named_argument(&mut self, argument: &Expr<'a>, parameter: &Parameter) -> Result<TokenStream> {
        let place = argument.place;
        let ExprKind::Name(name) = &argument.kind else { return Err(place.error("expected a name")) };
        match (parameter, self.lookup(name)) {
            (Parameter::Value, Some(Binding::Value(_) | Binding::Constant(_)))
            | (Parameter::Opcode, Some(Binding::Opcode)) => {
                let value = Binding::value(name);
                Ok(quote!(#value))
            }
            (Parameter::Opcode, _) => {
                self.uses.push((name.clone(), place));
                self.library.dialect.opcode(name).ok_or_else(|| place.error(self.library.unknown(name)))
            }
            _ => Err(place.error(format!("`{name}` is not a value that the pattern named"))),
        }
    }

    /// Computes the first `count` results of a call.
    fn call(&mut self, call: &Call<'a>, expr: &Expr<'a>, count: usize) -> Result<Vec<Typed>> {
        let (library, place) = (self.library, expr.place);
        let (parameters, results, needs_type) = match library.header(&call.name) {
            Some(_) if !call.modifiers.is_empty() || call.index.is_some() => {
                return Err(place.error("only an instruction takes flags or an index"));
            }
            Some(header) => match &header.gives {
                Gives::Terms(results) => (header.parameters.clone(), results.clone(), false),
                _ => return Err(place.error(format!("`{}` gives no value", call.name))),
            },
            None => {
                let found = library.dialect.instruction(&call.name, call.arguments.len(), self.targets);
                let instruction =
                    found.unwrap_or_else(|| Err(library.unknown(&call.name))).map_err(|cause| place.error(cause))?;
                (
                    instruction.operands.into_iter().map(Parameter::Term).collect(),
                    instruction.results,
                    instruction.needs_type,
                )
            }
        };
        if count > results.len() {
            return Err(place.error(format!("`{}` gives {} results, not {count}", call.name, results.len())));
        }
        self.uses.push((call.name.clone(), place));
        let (arguments, mut letters) = self.arguments(call, &parameters, place)?;
        let unknowns: Vec<_> = results.iter().map(|slot| self.types.slot(slot, &mut letters)).collect();
        if let Some(stated) = expr.stated {
            let stated = self.types.fresh(ScalarSet::of(stated));
            self.types.unify(stated, unknowns[0]).map_err(|cause| place.error(cause))?;
        }
        let ty = needs_type.then(|| self.later_type(unknowns[0], false, place));
        // An instruction need not make the results that nothing takes.
        let made = if library.header(&call.name).is_some() { results.len() } else { count };
        let value = if library.is_defined(&call.name) {
            let function = Library::function(&call.name);
            quote!(#function(cx, #(#arguments),*))
        } else if library.header(&call.name).is_some() {
            let method = format_ident!("{}", call.name);
            quote!(cx.#method(#(#arguments),*))
        } else {
            let index = call.index.as_ref().map(|index| self.number(index)).transpose()?;
            let emission =
                Emission { name: &call.name, modifiers: &call.modifiers, index, ty, arguments, results: made };
            library.dialect.emit(emission).map_err(|cause| place.error(cause))?
        };
        let first = self.temporary();
        let names: Vec<_> = (0..made).map(|place| format_ident!("{first}{}", "_".repeat(place))).collect();
        self.lines.push(Line::Done(if let [name] = &names[..] {
            quote!(let #name = #value;)
        } else {
            quote!(let [#(#names),*] = #value;)
        }));
        let typed: Vec<_> = names.into_iter().zip(unknowns).take(count).collect();
        self.witnesses
            .extend(typed.iter().map(|(name, unknown)| (self.lines.len(), *unknown, quote!(cx.term_type(#name)))));
        Ok(typed)
    }
}

fn type_path(scalar: Scalar) -> Option<TokenStream> {
    let name = format_ident!("{}", scalar.to_string().to_uppercase());
    (!matches!(scalar, Scalar::Ptr | Scalar::Other)).then(|| quote!(Type::#name))
}
