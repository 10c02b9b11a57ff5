//! Overrides as specialization constants, which naga's SPIR-V writer lacks.
//!
//! The source is first rewritten so that functions reach overrides only through private variables. What then still
//! names one (initializers, array lengths and workgroup sizes) is taken out of naga's module, and put back into its
//! SPIR-V by [`super::patch`].

use std::collections::BTreeSet;
use std::fmt::Write;
use std::num::NonZero;

use naga::{Arena, ArraySize, Expression, Handle, Literal, Override, TypeInner};

use super::{parse, position};
use crate::{Diagnostic, Result};

/// Starts the names of what the rewrite adds.
const PREFIX: &str = "opsmith_override_";

/// What was taken out of a module.
pub(super) struct Uses {
    /// The module as it was.
    pub(super) module: naga::Module,
    /// Variables by their names, with their initializers.
    pub(super) initializers: Vec<(String, Handle<Expression>)>,
    /// The numbers that stand in for array lengths. The writer also uses each less one, to clamp indices.
    pub(super) lengths: Vec<(u32, Handle<Override>)>,
}

/// Whether each global expression depends on an override.
pub(super) fn dependence(expressions: &Arena<Expression>) -> Vec<bool> {
    let mut depends = Vec::<bool>::new();
    for (_, expression) in expressions.iter() {
        depends.push(match expression {
            Expression::Literal(_) | Expression::Constant(_) | Expression::ZeroValue(_) => false,
            Expression::Compose { components, .. } => components.iter().any(|part| depends[part.index()]),
            Expression::Splat { value, .. } => depends[value.index()],
            // naga has folded whatever else it could.
            _ => true,
        });
    }
    depends
}

/// The same program on the same lines, with no override named in a function.
pub(super) fn rewrite(text: &str, module: &naga::Module) -> Result<String> {
    let depends = dependence(&module.global_expressions);
    let mut text = format!("{text}\n");
    let mut replacements = Vec::new();
    for (handle, declared) in module.overrides.iter() {
        let (Some(name), TypeInner::Scalar(scalar)) = (&declared.name, &module.types[declared.ty].inner) else {
            continue;
        };
        let (ty, span) =
            (naga::common::wgsl::TryToWgsl::to_wgsl_for_diagnostics(*scalar), module.overrides.get_span(handle));
        if !declared.init.is_some_and(|init| depends[init.index()]) {
            _ = writeln!(text, "var<private> {PREFIX}{name}: {ty} = {name};");
            replacements.push((name, format!("{PREFIX}{name}")));
            continue;
        }
        if declared.id.is_some() {
            let message =
                format!("`{name}` has an id and a default that depends on other overrides, which SPIR-V cannot say");
            return Err(Diagnostic::error(message).at(position(span, &text)).into());
        }
        let declaration = span.to_range().and_then(|range| text.get(range.start..)).unwrap_or_default();
        let declaration = statement(declaration);
        let initializer = declaration.split_once('=').unwrap_or_default().1;
        _ = writeln!(text, "fn {PREFIX}{name}() -> {ty} {{ return {initializer}; }}");
        replacements.push((name, format!("{PREFIX}{name}()")));
    }
    let extended = parse(&text)?.0;
    let functions = extended
        .functions
        .iter()
        .map(|(_, function)| function)
        .chain(extended.entry_points.iter().map(|entry| &entry.function));
    let mut edits = BTreeSet::new();
    for expressions in functions.map(|function| &function.expressions) {
        for (handle, expression) in expressions.iter() {
            let (&Expression::Override(used), Some(range)) = (expression, expressions.get_span(handle).to_range())
            else {
                continue;
            };
            let found = replacements.iter().find(|(name, _)| Some(*name) == extended.overrides[used].name.as_ref());
            edits.extend(found.map(|(_, replacement)| (range.start, range.end, replacement)));
        }
    }
    for (start, end, replacement) in edits.into_iter().rev() {
        text.replace_range(start..end, replacement);
    }
    Ok(text)
}

/// What comes before the first semicolon, with a space for each comment.
fn statement(mut rest: &str) -> String {
    const LINE_BREAKS: [char; 7] = ['\n', '\x0b', '\x0c', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
    let (mut statement, mut depth) = (String::new(), 0);
    while let Some(next) = rest.chars().next() {
        let (length, kept) = match rest.get(..2) {
            Some("/*") => {
                depth += 1;
                (2, ' ')
            }
            Some("*/") if depth > 0 => {
                depth -= 1;
                (2, ' ')
            }
            _ if depth > 0 => (next.len_utf8(), ' '),
            Some("//") => (rest.find(LINE_BREAKS).unwrap_or(rest.len()), ' '),
            _ if next == ';' => break,
            _ => (next.len_utf8(), next),
        };
        statement.push(kept);
        rest = &rest[length..];
    }
    statement
}

/// Leaves `module` with no trace of its overrides.
pub(super) fn take(module: &mut naga::Module) -> Uses {
    let mut uses = Uses { module: module.clone(), initializers: Vec::new(), lengths: Vec::new() };
    let depends = dependence(&module.global_expressions);
    for (_, variable) in module.global_variables.iter_mut() {
        let initializer = variable.init.take_if(|init| depends[init.index()]);
        uses.initializers.extend(variable.name.clone().zip(initializer));
    }
    for (_, expression) in module.global_expressions.iter_mut().filter(|(handle, _)| depends[handle.index()]) {
        *expression = Expression::Literal(Literal::U32(0));
    }
    let taken = numbers(module);
    let mut free = (20_011..).step_by(2).filter(|number| !taken.contains(number) && !taken.contains(&(number - 1)));
    for (handle, ty) in uses.module.types.iter() {
        if let TypeInner::Array { base, size: ArraySize::Pending(length), stride } = ty.inner
            && let Some(stand_in) = free.next().and_then(NonZero::new)
        {
            let inner = TypeInner::Array { base, size: ArraySize::Constant(stand_in), stride };
            module.types.replace(handle, naga::Type { name: ty.name.clone(), inner });
            uses.lengths.push((stand_in.get(), length));
        }
    }
    for entry in module.entry_points.iter_mut().filter(|entry| entry.workgroup_size_overrides.is_some()) {
        (entry.workgroup_size, entry.workgroup_size_overrides) = (entry.workgroup_size.map(|size| size.max(1)), None);
    }
    module.overrides.clear();
    uses
}

/// The unsigned numbers that the writer may make constants of.
fn numbers(module: &naga::Module) -> BTreeSet<u32> {
    let functions = module
        .functions
        .iter()
        .map(|(_, function)| function)
        .chain(module.entry_points.iter().map(|entry| &entry.function));
    let expressions =
        functions.map(|function| &function.expressions).chain([&module.global_expressions]).flat_map(Arena::iter);
    let written = expressions.filter_map(|(_, expression)| match *expression {
        Expression::Literal(Literal::U32(number)) | Expression::AccessIndex { index: number, .. } => Some(number),
        _ => None,
    });
    let lengths = module.types.iter().filter_map(|(_, ty)| match ty.inner {
        TypeInner::Array { size: ArraySize::Constant(length), .. } => Some([length.get(), length.get() - 1]),
        _ => None,
    });
    written.chain(lengths.flatten()).collect()
}
