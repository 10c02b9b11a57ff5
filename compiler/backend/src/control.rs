//! Leaves only the control flow that selection knows: a `switch` becomes a row of `if`s in a `block`, and an `if` that a
//! `break` names is put in a `block` that takes its name.

use opsmith_ir::{Arena, Attribute, Builder, Function, Inst, Op, Pool, Region, Type, Value};

/// A place at which lanes meet again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Label {
    /// The end of a construct.
    After(Inst),
    /// The start of a loop's continuing region.
    Continuing(Inst),
    /// The end of the program.
    End,
}

impl Label {
    /// Where a `break`, `continue` or `return` goes.
    pub fn of_exit(function: &Function, exit: Inst) -> Self {
        match (function[exit].op, function[exit].attribute) {
            (Op::Break, Attribute::Target(construct)) => Self::After(construct),
            (Op::Continue, Attribute::Target(construct)) => Self::Continuing(construct),
            _ => Self::End,
        }
    }

    /// Its construct, and which of that one's labels it is.
    pub fn slot(self) -> Option<(Inst, usize)> {
        match self {
            Self::After(construct) => Some((construct, 0)),
            Self::Continuing(construct) => Some((construct, 1)),
            Self::End => None,
        }
    }

    /// The values that receive what an exit to it carries.
    pub fn receivers(self, function: &Function) -> &[Value] {
        match self {
            Self::After(construct) => function.results(construct),
            Self::Continuing(construct) => function.parameters(function.regions(construct).at(1)),
            Self::End => &[],
        }
    }
}

pub fn simplify(pool: &mut Pool, function: &mut Function) {
    let (mut constructs, mut is_listed) = (Vec::new(), Arena::<Inst, bool>::filled(function.inst_count(), false));
    function.walk(Function::BODY, &mut |inst| {
        let construct = if let Attribute::Target(construct) = function[inst].attribute { construct } else { inst };
        let is_wanted = function[construct].op == Op::Switch || construct != inst && function[construct].op == Op::If;
        if is_wanted && !std::mem::replace(&mut is_listed[construct], true) {
            constructs.push(construct);
        }
    });
    let mut builder = Builder::new(pool, function);
    for construct in constructs {
        let (old, operands) = (builder.function[construct], builder.function.operands(construct).to_vec());
        let (cases, body) = (builder.function.regions(construct), builder.function.create_regions(1));
        (builder.function[construct].op, builder.function[construct].attribute) = (Op::Block, Attribute::Regions(body));
        builder.function.set_operands(construct, &[]);
        (builder.region, builder.position) = (body.at(0), old.position);
        if old.op == Op::Switch {
            switch(&mut builder, construct, operands[0], &operands[1..], &cases.iter().collect::<Vec<_>>());
        } else {
            let inner = builder.inst(Op::If, old.attribute, &operands);
            let outer = builder.function.results(construct).to_vec();
            let results = results_like(&mut builder, inner, &outer);
            builder.inst(Op::Yield, Attribute::None, &results);
        }
    }
}

/// Gives `inst` a result like each of these values.
fn results_like(builder: &mut Builder, inst: Inst, values: &[Value]) -> Vec<Value> {
    values.iter().map(|&value| builder.function.add_result(inst, builder.type_of(value))).collect()
}

/// Each case runs for the lanes that match it or fell into it, and leaves by a `break`. The last runs for all that are left.
fn switch(builder: &mut Builder, construct: Inst, mut selector: Value, arguments: &[Value], cases: &[Region]) {
    if builder.type_of(selector).bits() < 32 {
        selector = builder.typed(Op::Zext, Type::I32, &[selector]);
    }
    let (mut has_fallen, mut carried) = (Value::FALSE, arguments.to_vec());
    for (place, &case) in cases.iter().enumerate() {
        let (mut insts, parameters) =
            (std::mem::take(&mut builder.function[case].insts), builder.function.parameters(case).to_vec());
        if !parameters.is_empty() {
            let (binding, body) = builder.construct(Op::Block, &[], 1);
            builder.within(body.at(0), |builder| builder.inst(Op::Yield, Attribute::None, &carried));
            builder.function.set_results(binding, &parameters);
        }
        let Some(&last) = insts.last() else { continue };
        let falls = builder.function[last].op == Op::Fallthrough;
        if builder.function[last].op == Op::Yield {
            (builder.function[last].op, builder.function[last].attribute) = (Op::Break, Attribute::Target(construct));
        }
        if place + 1 == cases.len() {
            return builder.function[builder.region].insts.append(&mut insts);
        }
        let runs = selects(builder, selector, cases, place, has_fallen);
        let (branch, arms) = builder.construct(Op::If, &[runs], 2);
        builder.function[arms.at(0)].insts = insts;
        builder.within(arms.at(1), |builder| {
            builder.inst(Op::Yield, Attribute::None, if falls { arguments } else { &[] })
        });
        (has_fallen, carried) = (Value::FALSE, arguments.to_vec());
        if falls {
            builder.function[last].op = Op::Yield;
            (has_fallen, carried) = (runs, results_like(builder, branch, arguments));
        }
    }
}

/// Whether a lane that has not left yet runs the case at `place`.
fn selects(builder: &mut Builder, selector: Value, cases: &[Region], place: usize, has_fallen: Value) -> Value {
    // Lanes that match an earlier case have left or fallen, so the default need only rule out later ones.
    let is_default = builder.function[cases[place]].case.is_default;
    let tested = if is_default { &cases[place + 1..] } else { &cases[place..=place] };
    let values: Vec<u64> = tested.iter().flat_map(|&case| builder.function[case].case.values.clone()).collect();
    let (test, join, start) = if is_default { (Op::Ine, Op::And, Value::TRUE) } else { (Op::Ieq, Op::Or, has_fallen) };
    values.into_iter().fold(start, |so_far, bits| {
        let value = builder.pool.scalar(builder.type_of(selector), bits);
        let this = builder.op(test, &[selector, value]);
        if so_far.is_constant() && (so_far == Value::TRUE) == is_default {
            this
        } else {
            builder.op(join, &[so_far, this])
        }
    })
}
