//! One folder of rules as a whole: its names, the checks across rules, and its Rust.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToShoutySnakeCase;
use proc_macro2::{Ident, Literal, TokenStream, TokenTree};
use quote::{format_ident, quote};

use super::body::{Binding, Scope};
use super::condition::{Condition, Meaning};
use super::dialect::{Dialect, Targets};
use super::order::{self, Candidate, Cases};
use super::pattern;
use super::syntax::{Clause, Definition, Gives, Header, Items, Parameter, Pattern, Place, Shape};
use super::types::Letters;
use crate::Result;
use crate::ir::{self, ScalarSet, Slot};

/// Everything that a rule can name.
pub(super) struct Library<'a> {
    pub(super) ir: &'a ir::Model,
    pub(super) dialect: &'a dyn Dialect,
    declared: BTreeMap<&'a str, (&'a Header, Place<'a>)>,
    defined: BTreeMap<&'a str, Vec<&'a Definition<'a>>>,
}

/// The Rust of one rule or clause.
struct Code<'a> {
    conditions: Vec<TokenStream>,
    body: TokenStream,
    uses: Vec<(String, Place<'a>)>,
}

type Ordered<'a> = Vec<Candidate<'a, Code<'a>>>;

/// Checks `items`, and makes their Rust.
pub(super) fn compile<'a>(items: &'a Items<'a>, ir: &'a ir::Model, dialect: &'a dyn Dialect) -> Result<TokenStream> {
    let library = Library::new(items, ir, dialect)?;
    let mut roots = BTreeMap::<&str, Ordered>::new();
    for (pattern, clause) in &items.rules {
        let Shape::Op { name, .. } = &pattern.shape else {
            return Err(clause.place.error("a rule starts with an operation"));
        };
        roots.entry(name).or_default().push(library.rule(pattern, clause)?);
    }
    let mut definitions = BTreeMap::<&str, Ordered>::new();
    for (name, clauses) in &library.defined {
        definitions.insert(name, clauses.iter().map(|clause| library.clause(clause)).collect::<Result<_>>()?);
    }
    roots.values_mut().chain(definitions.values_mut()).try_for_each(|candidates| order::sort(candidates))?;
    library.check_uses(&roots, &definitions)?;

    let (imports, matcher) = (dialect.imports(), dialect.matcher());
    let enums: BTreeSet<_> = items.declarations.iter().filter_map(|declared| declared.header.gives.variant()).collect();
    let ops: Vec<_> = roots.keys().map(|name| pattern::op_path(name)).collect();
    let rewriters = roots.keys().map(|name| format_ident!("rewrite_{name}"));
    let (mut functions, mut coverage) = (Vec::new(), Vec::new());
    for (name, rules) in &roots {
        functions.push(library.root_function(name, rules)?);
        coverage.extend(library.coverage_arm(name, rules)?);
    }
    for (name, clauses) in &definitions {
        functions.push(library.definition_function(library.defined[name][0], clauses)?);
    }
    for list in &items.lists {
        let opcode =
            |(place, name): &(Place, String)| dialect.opcode(name).ok_or_else(|| place.error(library.unknown(name)));
        let opcodes: Vec<_> = list.opcodes.iter().map(opcode).collect::<Result<_>>()?;
        let name = format_ident!("{}", list.name.to_shouty_snake_case());
        functions.push(quote!(pub(crate) const #name: &[Opcode] = &[#(#opcodes),*];));
    }
    let covers = matcher.map(|matcher| {
        quote! {
            /// Whether some rule matches `inst` whatever its operands are.
            pub(crate) fn covers(cx: &impl #matcher, inst: Inst) -> bool {
                match cx.function()[inst].op { #(#coverage)* _ => false }
            }
        }
    });
    Ok(quote! {
        #![allow(clippy::all, irrefutable_let_patterns, non_snake_case, unreachable_code, unused)]

        use opsmith_ir::matching::{Emitter, Matcher};
        use opsmith_ir::{Attribute, Flags, Inst, Kinds, Op, Type, Value};
        #imports
        use crate::rules::{Context, Term, #(#enums),*};

        /// Runs the first rule that matches `inst`, and gives its result.
        pub(crate) fn apply(cx: &mut Context, inst: Inst) -> Option<Term> {
            match cx.function()[inst].op { #(#ops => #rewriters(cx, inst),)* _ => None }
        }

        #covers

        #(#functions)*
    })
}

/// Each rule's and clause's place, its targets, and the names that it uses.
pub(super) fn survey<'a>(
    items: &'a Items<'a>,
    ir: &'a ir::Model,
    dialect: &'a dyn Dialect,
) -> Result<Vec<(Place<'a>, Targets, Vec<String>)>> {
    let library = Library::new(items, ir, dialect)?;
    let rules = items.rules.iter().map(|(pattern, clause)| library.rule(pattern, clause));
    let all = rules.chain(items.definitions.iter().map(|definition| library.clause(definition)));
    all.map(|found| found.map(|it| (it.place, it.targets, it.code.uses.into_iter().map(|(name, _)| name).collect())))
        .collect()
}

impl Gives {
    fn terms(&self) -> &[Slot] {
        if let Self::Terms(slots) = self { slots } else { &[] }
    }

    fn variant(&self) -> Option<Ident> {
        if let Self::Variant(name) = self { Some(format_ident!("{name}")) } else { None }
    }
}

/// Names.
impl<'a> Library<'a> {
    fn new(items: &'a Items<'a>, ir: &'a ir::Model, dialect: &'a dyn Dialect) -> Result<Self> {
        let mut library = Self { ir, dialect, declared: BTreeMap::new(), defined: BTreeMap::new() };
        let declared = items.declarations.iter().map(|declaration| (&declaration.header, declaration.place, None));
        let defined =
            items.definitions.iter().map(|definition| (&definition.header, definition.clause.place, Some(definition)));
        for (header, place, definition) in declared.chain(defined) {
            let name = header.name.as_str();
            if syn::parse_str::<Ident>(name).is_err()
                || ["bits", "has"].contains(&name)
                || dialect.opcode(name).is_some()
            {
                return Err(place.error(format!("the name `{name}` is taken or not allowed")));
            }
            if let Some(&(first, first_place)) = library.declared.get(name) {
                let same_names =
                    |definition: &Definition| definition.parameter_names == library.defined[name][0].parameter_names;
                if first != header || !library.is_defined(name) || !definition.is_some_and(same_names) {
                    return Err(place.error(format!("`{name}` is declared otherwise at {first_place}")));
                }
            }
            library.declared.entry(name).or_insert((header, place));
            if let Some(definition) = definition {
                library.defined.entry(name).or_default().push(definition);
            }
        }
        Ok(library)
    }

    pub(super) fn header(&self, name: &str) -> Option<&'a Header> {
        Some(self.declared.get(name)?.0)
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub(super) fn function(definition: &str) -> Ident {
        format_ident!("emit_{definition}")
    }

    pub(super) fn unknown(&self, name: &str) -> String {
        pattern::unknown("opcode or name", name, self.declared.keys().copied().chain(self.dialect.names()))
    }
}

/// Checking.
impl<'a> Library<'a> {
    fn rule(&self, pattern: &Pattern, clause: &'a Clause<'a>) -> Result<Candidate<'a, Code<'a>>> {
        let mut scope = Scope::new(self);
        let (typed, root) = pattern::check(pattern, &mut scope).map_err(|cause| clause.place.error(cause))?;
        scope.begin_right_side(Some(root));
        let conditions = conditions(&mut scope, clause)?;
        let (statements, results) = scope.right_side(clause, &[(Slot::Described, root)])?;
        let mut variants: Vec<Cases> = Vec::new();
        for variant in pattern::variants(&typed, self.ir, self.dialect.sorts_operands()) {
            let cases = Cases::new(variant, &conditions);
            if !variants.iter().any(|earlier| earlier.includes(&cases)) {
                variants.push(cases);
            }
        }
        Ok(candidate(scope, clause, variants, conditions, quote!(#statements return Some(#(#results)*);)))
    }

    fn clause(&self, definition: &'a Definition<'a>) -> Result<Candidate<'a, Code<'a>>> {
        let Definition { header, parameter_names, clause, .. } = definition;
        let (mut scope, mut letters) = (Scope::new(self), Letters::new());
        for (name, parameter) in parameter_names.iter().zip(&header.parameters) {
            let binding = match parameter {
                Parameter::Term(slot) => Binding::Term(scope.types.slot(slot, &mut letters)),
                Parameter::Value => Binding::Value(scope.types.fresh(ScalarSet::ANY)),
                Parameter::Number => Binding::Number,
                Parameter::Opcode => Binding::Opcode,
            };
            scope.names.push((name.clone(), binding));
        }
        let slots = header.gives.terms();
        let wanted: Vec<_> = slots.iter().map(|slot| (slot.clone(), scope.types.slot(slot, &mut letters))).collect();
        scope.begin_right_side(None);
        let conditions = conditions(&mut scope, clause)?;
        let (statements, results) = scope.right_side(clause, &wanted)?;
        let results = if let [result] = &results[..] { quote!(#result) } else { quote!([#(#results),*]) };
        let anything = Pattern { name: None, stated: ScalarSet::ANY, possible: ScalarSet::ANY, shape: Shape::Any };
        let variants = vec![Cases::new(anything, &conditions)];
        Ok(candidate(scope, clause, variants, conditions, quote!(#statements return #results;)))
    }

    /// Checks that all that is called exists wherever its caller can fire, and that all that exists is called.
    fn check_uses(&self, roots: &BTreeMap<&str, Ordered>, definitions: &BTreeMap<&str, Ordered>) -> Result<()> {
        let mut used = BTreeSet::new();
        for caller in roots.values().chain(definitions.values()).flatten() {
            for (name, place) in &caller.code.uses {
                used.insert(name.as_str());
                let available = match definitions.get(name.as_str()) {
                    Some(clauses) => total_on(clauses),
                    None if self.header(name).is_some() => continue,
                    None => self.dialect.availability(name),
                };
                let missing = caller.targets.without(available);
                if !missing.is_empty() {
                    let lack = if self.is_defined(name) { "has no unguarded clause on" } else { "is missing on" };
                    return Err(place
                        .error(format!("`{name}` {lack} {}, which this rule admits", self.dialect.describe(missing))));
                }
            }
        }
        for (name, (_, place)) in &self.declared {
            let clauses = self.defined.get(name).map_or(&[][..], Vec::as_slice);
            if !used.contains(name) && !clauses.iter().any(|clause| clause.is_exported) {
                return Err(place.error(format!("nothing uses `{name}`")));
            }
            if reaches(definitions, name, name, &mut BTreeSet::new()) {
                return Err(place.error(format!("`{name}` calls itself")));
            }
        }
        Ok(())
    }
}

fn conditions<'a>(scope: &mut Scope<'a, '_>, clause: &Clause<'a>) -> Result<Vec<Condition<'a>>> {
    let conditions: Vec<_> = clause.conditions.iter().map(|expr| scope.condition(expr)).collect::<Result<_>>()?;
    for condition in &conditions {
        if let Meaning::On(targets) = condition.meaning {
            scope.targets = scope.targets.and(targets);
        }
    }
    Ok(conditions)
}

fn candidate<'a>(
    scope: Scope<'a, '_>,
    clause: &Clause<'a>,
    variants: Vec<Cases>,
    conditions: Vec<Condition>,
    body: TokenStream,
) -> Candidate<'a, Code<'a>> {
    let Clause { place, priority, .. } = *clause;
    let feature_tests = conditions.iter().filter(|condition| matches!(condition.meaning, Meaning::On(_))).count();
    let conditions = conditions.into_iter().map(|condition| condition.test).collect();
    let position = place.to_string();
    let code = Code { conditions, body: quote!(cx.fired(#position); #body), uses: scope.uses };
    Candidate { place, priority, variants, feature_tests, targets: scope.targets, code }
}

/// The targets on which one of `clauses` always applies.
fn total_on(clauses: &Ordered) -> Targets {
    clauses
        .iter()
        .filter(|clause| clause.variants[0].is_total())
        .fold(Targets::NONE, |all, clause| all.or(clause.targets))
}

fn reaches<'a>(definitions: &'a BTreeMap<&str, Ordered>, from: &str, goal: &str, seen: &mut BTreeSet<&'a str>) -> bool {
    let mut callees = definitions.get(from).into_iter().flatten().flat_map(|clause| &clause.code.uses);
    callees.any(|(name, _)| name == goal || seen.insert(name) && reaches(definitions, name, goal, seen))
}

fn mentions(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// Emitting.
impl Library<'_> {
    /// `body`, after the statements that name as much as it needs of an instruction of the operation `name`.
    fn with_bindings(&self, name: &str, otherwise: &TokenStream, body: &TokenStream) -> TokenStream {
        let count = self.ir.operation(name).map_or(0, |operation| operation.signature.operands.len());
        let is_used = |names: &[&str]| names.iter().any(|name| mentions(body.clone(), name));
        let root = is_used(&["root", "shape", "kind"]).then(|| quote!(let (root, shape) = cx.root(inst);));
        let kind = is_used(&["kind"]).then(|| quote!(let kind = cx.pool().kind(shape);));
        let producers = (0..count).filter_map(|place| {
            let (producer, place) = (pattern::producer(place), Literal::usize_unsuffixed(place));
            is_used(&[&producer.to_string()]).then(|| quote!(let #producer = cx.made_by(operands[#place]);))
        });
        let count = Literal::usize_unsuffixed(count);
        quote! {
            let Some(operands) = cx.operands::<#count>(inst) else { return #otherwise };
            #root #kind #(#producers)* #body
        }
    }

    fn tests(&self, rule: &Candidate<Code>, cases: &Cases) -> Result<TokenStream> {
        let tests = pattern::tests(&cases.pattern, self.ir).map_err(|cause| rule.place.error(cause))?;
        let tests = tests.iter().chain(&rule.code.conditions);
        Ok(quote!(#(#tests)&&*))
    }

    fn root_function(&self, name: &str, rules: &Ordered) -> Result<TokenStream> {
        let (function, mut body) = (format_ident!("rewrite_{name}"), TokenStream::new());
        for (rule, cases) in rules.iter().flat_map(|rule| rule.variants.iter().map(move |cases| (rule, cases))) {
            let (tests, right_side) = (self.tests(rule, cases)?, &rule.code.body);
            body.extend(quote!(if #tests { #right_side }));
        }
        let body = self.with_bindings(name, &quote!(None), &body);
        // Inlined in `apply`, each would pay for the largest one's frame.
        Ok(quote!(#[inline(never)] fn #function(cx: &mut Context, inst: Inst) -> Option<Term> { #body None }))
    }

    fn coverage_arm(&self, name: &str, rules: &Ordered) -> Result<Option<TokenStream>> {
        let dependable = rules.iter().filter(|rule| rule.variants[0].is_dependable());
        let tests: Vec<_> = dependable.map(|rule| self.tests(rule, &rule.variants[0])).collect::<Result<_>>()?;
        let body = self.with_bindings(name, &quote!(false), &quote!(#(if #tests { return true; })* false));
        let op = pattern::op_path(name);
        Ok((!tests.is_empty()).then(|| quote!(#op => { #body })))
    }

    fn definition_function(&self, definition: &Definition, clauses: &Ordered) -> Result<TokenStream> {
        let Definition { header, parameter_names, .. } = definition;
        let Some((last, earlier)) = clauses.split_last().filter(|(last, _)| last.variants[0].is_total()) else {
            return Err(definition
                .clause
                .place
                .error(format!("the last clause of `{}` may have no condition but `has`", header.name)));
        };
        let named = || parameter_names.iter().zip(&header.parameters);
        let parameters = named().map(|(name, parameter)| match parameter {
            Parameter::Term(_) => (Binding::term(name), quote!(Term)),
            Parameter::Number => (Binding::number(name), quote!(u64)),
            Parameter::Value => (Binding::value(name), quote!(Value)),
            Parameter::Opcode => (Binding::value(name), quote!(Opcode)),
        });
        let (names, types): (Vec<_>, Vec<_>) = parameters.unzip();
        let first_term =
            named().find(|(_, parameter)| matches!(parameter, Parameter::Term(_))).map(|(name, _)| Binding::term(name));
        let shape = first_term.map_or(quote!(Type::VOID), |term| quote!(cx.term_type(#term)));
        let count = header.gives.terms().len();
        let result = if count == 1 { quote!(Term) } else { quote!([Term; #count]) };
        let guarded = earlier
            .iter()
            .map(|Candidate { code: Code { conditions, body, .. }, .. }| quote!(if #(#conditions)&&* { #body }));
        let (function, otherwise) = (Self::function(&header.name), &last.code.body);
        Ok(quote! {
            pub(crate) fn #function(cx: &mut Context, #(#names: #types),*) -> #result {
                let shape = #shape;
                #(#guarded)*
                #otherwise
            }
        })
    }
}
