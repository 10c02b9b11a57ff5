//! The wave size that a module was made for. The target decides the real one, so the two may differ.

use opsmith_ir::{self as ir, Attribute, Builtin, Op, Position, Scope};

use crate::syntax::{self, SymbolId};

/// The lanes that the first function to say so expects, and its place, if `module` can tell one size from another.
pub(super) fn expected_lanes(source: &syntax::Module<'_>, module: &ir::Module) -> Option<(u32, Position)> {
    let place = |(symbol, function)| Some((stated_lanes(source, symbol, function)?, source.symbol(symbol).position));
    let mut defined = source.functions().filter(|(_, function)| !function.blocks.is_empty());
    defined.find_map(place).filter(|_| module.functions.values().iter().any(sees_lanes))
}

fn stated_lanes<'a>(source: &syntax::Module<'a>, symbol: SymbolId, function: &syntax::Function<'a>) -> Option<u32> {
    let list = |key| source.attribute(&function.attributes, key).unwrap_or_default().split(',');
    let required = source.symbol(symbol).attachment("intel_reqd_sub_group_size");
    // HLSL's is the least, the most and the preferred size, with zeros after a single one.
    let of_shader = || list("hlsl.wavesize").next().filter(|_| list("hlsl.wavesize").skip(1).all(|it| it == "0"));
    let of_kernel = list("target-features").find_map(|feature| feature.strip_prefix("+wavefrontsize"));
    required
        .and_then(|node| source.tuple(node).first()?.integer())
        .or_else(|| of_kernel.or_else(of_shader)?.parse().ok())
}

fn sees_lanes(function: &ir::Function) -> bool {
    use Builtin::*;
    let mut does = false;
    function.walk(ir::Function::BODY, &mut |inst| {
        does |= match (function[inst].op, function[inst].attribute) {
            (_, Attribute::Builtin(builtin, _)) => {
                matches!(builtin, SubgroupSize | SubgroupCount | SubgroupId | Lane | LanesLt)
            }
            (_, Attribute::Barrier(scope, _)) => scope == Scope::Subgroup,
            (op, _) => op.is_convergent() && !matches!(op, Op::Call | Op::Opaque),
        };
    });
    does
}
