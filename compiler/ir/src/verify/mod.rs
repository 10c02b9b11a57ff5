//! Checks the invariants that every pass relies on.

pub(crate) mod image;
mod pool;
mod typing;

use rustc_hash::FxHashSet;

use self::typing::Typings;
use crate::text::type_name;
use crate::{
    Arena, Attribute, Definition, Diagnostic, EntryPoint, Function, Global, Inst, Linkage, Module, Op, Pool, Position,
    Region, Stage, Type, Value,
};

/// How deep regions, types and constants may nest. SPIR-V allows as much control flow.
pub const MAX_NESTING: usize = 1023;

/// The cause of a failed check.
type Check<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}
use ensure;

/// Checks a module's types, constants, scoping and exits, and the typing of each instruction.
pub fn verify(module: &Module) -> Result<(), Diagnostic> {
    let at = |position| move |cause| Diagnostic::new(position, cause);
    pool::check(module).map_err(at(Position::Unknown))?;
    for global in module.globals.values() {
        check_global(&module.pool, global).map_err(at(global.position))?;
    }
    for (place, entry) in module.entry_points.iter().enumerate() {
        let is_twin = |other: &EntryPoint| (&other.name, other.stage) == (&entry.name, entry.stage);
        let is_repeated = module.entry_points[..place].iter().any(is_twin);
        let check = if is_repeated { Err("it is declared twice".into()) } else { check_entry_point(module, entry) };
        let position = module.functions.get(entry.function).map_or(Position::Unknown, |function| function.position);
        check.map_err(|cause| format!("entry point `{}`: {cause}", entry.name)).map_err(at(position))?;
    }
    let mut typings = Typings::default();
    for function in module.functions.values() {
        if matches!(function.linkage, Linkage::Import(_)) && function[Function::BODY].insts.is_empty() {
            continue;
        }
        let mut verifier = Verifier {
            module,
            function,
            is_visible: Arena::filled(function.value_count(), false),
            is_listed: Arena::filled(function.inst_count(), false),
            open: Vec::new(),
            typings: &mut typings,
        };
        verifier.region(Function::BODY, function.position)?;
    }
    Ok(())
}

fn check_global(pool: &Pool, global: &Global) -> Check {
    ensure!(global.align.count_ones() <= 1, "the alignment {} is not a power of two", global.align);
    if let Some(initializer) = global.initializer {
        let ty = pool.type_of(initializer).ok_or("an initializer must be a constant")?;
        typing::is_value_of(pool, ty, global.ty, "the initializer")?;
    }
    Ok(())
}

fn check_entry_point(module: &Module, entry: &EntryPoint) -> Check {
    let function = module.functions.get(entry.function).ok_or("its function does not exist")?;
    ensure!(!function[Function::BODY].insts.is_empty(), "its function has no body");
    ensure!(function.result_types.is_empty(), "its function returns a value");
    ensure!(
        entry.stage == Stage::Kernel || function.parameters(Function::BODY).is_empty(),
        "only kernels have parameters"
    );
    ensure!(entry.interface.iter().all(|&id| module.globals.get(id).is_some()), "its interface names no global");
    for &size in entry.workgroup_size.iter().flatten() {
        ensure!(module.pool.type_of(size) == Some(Type::I32), "its workgroup size must be three i32 constants");
    }
    Ok(())
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    is_visible: Arena<Value, bool>,
    is_listed: Arena<Inst, bool>,
    /// The enclosing constructs, each with the place of its open region.
    open: Vec<(Inst, usize)>,
    typings: &'a mut Typings,
}

impl Verifier<'_> {
    fn region(&mut self, region: Region, position: Position) -> Result<(), Diagnostic> {
        let function = self.function;
        self.enter(region).map_err(|cause| Diagnostic::new(position, cause))?;
        for &inst in &function[region].insts {
            self.instruction(region, inst).map_err(|cause| self.fault(inst, &cause))?;
            for (place, inner) in function.regions(inst).iter().enumerate() {
                self.open.push((inst, place));
                self.region(inner, function[inst].position)?;
                self.open.pop();
            }
            function.results(inst).iter().for_each(|&result| self.is_visible[result] = true);
        }
        let results = function[region].insts.iter().flat_map(|&inst| function.results(inst));
        results.chain(function.parameters(region)).for_each(|&value| self.is_visible[value] = false);
        Ok(())
    }

    #[cold]
    fn fault(&self, inst: Inst, cause: &str) -> Diagnostic {
        Diagnostic::new(self.function[inst].position, format!("`{}`: {cause}", self.function[inst].op))
    }

    fn enter(&mut self, region: Region) -> Check {
        ensure!(self.open.len() <= MAX_NESTING, "control flow is nested deeper than {MAX_NESTING} levels");
        ensure!(
            self.function.terminator(region).is_some(),
            "a region must end in a terminator, such as `yield` or `return`"
        );
        for &parameter in self.function.parameters(region) {
            ensure!(
                self.function.definition(parameter) == Some(Definition::Parameter(region)),
                "a parameter is defined twice"
            );
            self.is_visible[parameter] = true;
        }
        let details = self.function.parameter_details.len();
        let is_described = region != Function::BODY || [0, self.function.parameters(region).len()].contains(&details);
        ensure!(is_described, "only some of the parameters have details");
        Ok(())
    }

    fn types<'a>(&'a self, values: &'a [Value]) -> impl ExactSizeIterator<Item = Type> + 'a {
        values.iter().map(|&value| self.function.type_of(&self.module.pool, value))
    }

    /// Checks that `values` have the `expected` types.
    fn hands(&self, values: &[Value], expected: impl ExactSizeIterator<Item = Type>, receiver: &str) -> Check {
        let (given, wanted) = (values.len(), expected.len());
        ensure!(given == wanted, "it gives {given} values where {wanted} are wanted, as {receiver}");
        for (place, (given, wanted)) in (1..).zip(self.types(values).zip(expected)) {
            let name = |ty| type_name(&self.module.pool, ty);
            ensure!(
                given == wanted,
                "value {place} is {} where {} is wanted, as {receiver}",
                name(given),
                name(wanted)
            );
        }
        Ok(())
    }

    fn enters(&self, values: &[Value], region: Region) -> Check {
        self.hands(values, self.types(self.function.parameters(region)), "the region's parameters")
    }

    fn leaves(&self, values: &[Value], construct: Inst) -> Check {
        self.hands(values, self.types(self.function.results(construct)), "the construct's results")
    }

    fn instruction(&mut self, region: Region, inst: Inst) -> Check {
        let (function, pool) = (self.function, &self.module.pool);
        let (data, operands, results) = (function[inst], function.operands(inst), function.results(inst));
        ensure!(!std::mem::replace(&mut self.is_listed[inst], true), "it is listed twice");
        ensure!(
            !data.op.is_terminator() || function[region].insts.last() == Some(&inst),
            "it must be last in its region"
        );
        for (place, &operand) in (1..).zip(operands) {
            let is_constant = operand.constant_index().is_some_and(|index| index < pool.constant_count());
            ensure!(is_constant || self.is_visible.get(operand) == Some(&true), "operand {place} is not visible here");
        }
        ensure!(results.iter().all(|&result| function.producer(result) == Some(inst)), "a result is defined twice");
        self.typings.check(pool, function, inst)?;
        match data.attribute {
            Attribute::Regions(_) => self.construct(inst),
            Attribute::Callee(id) => {
                let callee = self.module.functions.get(id).ok_or("the callee does not exist")?;
                let parameters = callee.parameters(Function::BODY).iter().map(|&value| callee.type_of(pool, value));
                self.hands(operands, parameters, "the callee's parameters")?;
                self.hands(results, callee.result_types.iter().copied(), "the callee's results")
            }
            _ if data.op.is_terminator() => self.exit(inst),
            _ => Ok(()),
        }
    }

    fn construct(&self, inst: Inst) -> Check {
        let function = self.function;
        let (op, regions, operands) = (function[inst].op, function.regions(inst), function.operands(inst));
        let count = regions.len();
        ensure!(op == Op::Switch || count == if op == Op::Block { 1 } else { 2 }, "it cannot have {count} regions");
        match op {
            Op::Loop => self.enters(operands, regions.at(0)),
            Op::Switch => {
                let mask = function.type_of(&self.module.pool, operands[0]).mask();
                let mut seen = FxHashSet::default();
                for &value in regions.iter().flat_map(|region| &function[region].case.values) {
                    ensure!(value <= mask, "the case {value} does not fit the selector");
                    ensure!(seen.insert(value), "the case {value} is there twice");
                }
                let defaults = regions.iter().filter(|&region| function[region].case.is_default).count();
                ensure!(defaults == 1, "it has {defaults} default regions, and needs one");
                regions.iter().try_for_each(|region| self.enters(&operands[1..], region))
            }
            _ => regions.iter().try_for_each(|region| self.enters(&[], region)),
        }
    }

    fn exit(&self, inst: Inst) -> Check {
        let function = self.function;
        let (op, values) = (function[inst].op, function.operands(inst));
        let (construct, place) = match (op, function[inst].attribute) {
            (Op::Return, _) => {
                return self.hands(values, function.result_types.iter().copied(), "the function's results");
            }
            (Op::Yield | Op::Fallthrough, _) => *self.open.last().ok_or("no construct encloses it; use `return`")?,
            (_, Attribute::Target(target)) => {
                *self.open.iter().rfind(|open| open.0 == target).ok_or("its target does not enclose it")?
            }
            _ => return Ok(()),
        };
        let regions = function.regions(construct);
        match (op, function[construct].op) {
            (Op::Yield, Op::Loop) => self.enters(values, regions.at(1 - place)),
            (Op::Continue, Op::Loop) if place == 0 => self.enters(values, regions.at(1)),
            (Op::Continue, _) => Err("it must be in the body of the loop that it names".to_owned()),
            (Op::Fallthrough, Op::Switch) if place + 1 < regions.len() => self.enters(values, regions.at(place + 1)),
            (Op::Fallthrough, _) => Err("it must end a region of a switch, and not the last".to_owned()),
            _ => self.leaves(values, construct),
        }
    }
}
