//! Logical pointers that pass through a select or a region. Each becomes a vector of two `i32`: the number of its
//! variable among those that it may point into, and its offset there.

use opsmith_ir::{Attribute, Constant, Function, Inst, Op, Region, Type, Value};
use rustc_hash::FxHashMap;

use super::offset::Offset;
use super::transfer::Cursor;
use super::{Arm, Legalizer, Place, Pointee, Result};

/// Classes of merged pointers and the variables that flow into them.
#[derive(Default)]
pub(super) struct Merges {
    parents: FxHashMap<Value, Value>,
    merged: Vec<Value>,
    /// The variables of each class, by its representative.
    roots: FxHashMap<Value, Vec<(u32, Value)>>,
    /// The number of each variable. No two have the same, so that pointers of different classes can be compared.
    numbers: FxHashMap<Value, u32>,
}

impl Merges {
    fn class(&mut self, mut value: Value) -> Value {
        while let Some(&parent) = self.parents.get(&value) {
            if let Some(&above) = self.parents.get(&parent) {
                self.parents.insert(value, above);
            }
            value = parent;
        }
        value
    }

    fn number(&mut self, root: Value) -> u32 {
        let next = self.numbers.len() as u32 + 1;
        *self.numbers.entry(root).or_insert(next)
    }
}

impl Legalizer<'_> {
    pub(super) fn cannot_be_merged(&self, value: Value) -> bool {
        self.is_logical(value) && !self.is_variable_pointer(value)
    }

    /// Appends each logical pointer that `region` passes on, with the value that receives it.
    fn edges(&self, region: Region, yielded: &[Value], next: &[Value], edges: &mut Vec<(Value, Value)>) {
        let function = &*self.builder.function;
        for &inst in &function[region].insts {
            let (op, regions, operands) = (function[inst].op, function.regions(inst), function.operands(inst));
            let mut pass = |from: &[Value], to: &[Value]| {
                edges.extend(from.iter().copied().zip(to.iter().copied()).filter(|&(_, to)| self.cannot_be_merged(to)));
            };
            match (op, function[inst].attribute) {
                (Op::Select, _) => pass(&operands[1..], &[function.result(inst); 2]),
                (Op::Yield, _) => pass(operands, yielded),
                (Op::Fallthrough, _) => pass(operands, next),
                (Op::Break, Attribute::Target(target)) => pass(operands, function.results(target)),
                (Op::Continue, Attribute::Target(target)) => {
                    pass(operands, function.parameters(function.regions(target).at(1)))
                }
                (Op::Loop, _) => pass(operands, function.parameters(regions.at(0))),
                (Op::Switch, _) => regions.iter().for_each(|case| pass(&operands[1..], function.parameters(case))),
                _ => {}
            }
            for (place, inner) in regions.iter().enumerate() {
                let next = function.parameters(regions.at((place + 1) % regions.len()));
                self.edges(inner, if op == Op::Loop { next } else { function.results(inst) }, next, edges);
            }
        }
    }

    pub(super) fn find_merges(&mut self) {
        let mut edges = Vec::new();
        self.edges(Function::BODY, &[], &[], &mut edges);
        for &(_, to) in &edges {
            if std::mem::replace(&mut self.pointees[to], Pointee::Raw) != Pointee::Raw {
                self.merges.merged.push(to);
            }
        }
        edges.iter_mut().for_each(|(from, _)| *from = self.place(*from).base);
        for &(from, to) in &edges {
            let classes = [from, to].map(|value| self.merges.class(value));
            if self.is_merged(from) && classes[0] != classes[1] {
                self.merges.parents.insert(classes[0], classes[1]);
            }
        }
        edges.retain(|&(from, _)| !self.is_merged(from) && !self.is_null(from));
        for (root, to) in edges {
            let (class, number) = (self.merges.class(to), self.merges.number(root));
            self.merges.roots.entry(class).or_default().push((number, root));
        }
        for roots in self.merges.roots.values_mut() {
            roots.sort();
            roots.dedup();
        }
    }

    /// Whether the base of a place is a merged pointer. Any other that cannot be computed has been traced further.
    pub(super) fn is_merged(&self, base: Value) -> bool {
        self.pointee(base) == Pointee::Raw
    }

    fn is_null(&self, base: Value) -> bool {
        matches!(self.builder.pool.get(base), Some(Constant::Zero | Constant::Undefined))
    }

    fn pair_type(&mut self) -> Type {
        self.builder.pool.vector(Type::I32, 2)
    }

    /// The number of the variable that a place is in, and its offset there.
    fn resolve(&mut self, Place { base, mut offset }: Place) -> (Value, Offset) {
        if !self.is_merged(base) {
            let number = if self.is_null(base) { 0 } else { self.merges.number(base) };
            return (self.builder.pool.i32(number), offset);
        }
        let [number, bytes] =
            [0, 1].map(|index| self.builder.value(Op::Extract, Attribute::Index(index), Type::I32, &[base]));
        offset.terms.push((bytes, 1));
        (number, offset)
    }

    fn encode(&mut self, pointer: Value) -> [Value; 2] {
        let (number, offset) = self.resolve(self.place(pointer));
        [number, offset.value(&mut self.builder)]
    }

    /// Has a select, a construct or a terminator pass pairs in place of pointers.
    pub(super) fn pass_merged(&mut self, inst: Inst) -> Result<()> {
        for place in 0..self.builder.function.operands(inst).len() {
            let operand = self.builder.function.operands(inst)[place];
            if !self.merges.merged.is_empty() && self.cannot_be_merged(operand) {
                let (parts, ty) = (self.encode(operand), self.pair_type());
                let pair = self.builder.typed(Op::Construct, ty, &parts);
                self.builder.function.operands_mut(inst)[place] = pair;
            }
        }
        self.check_operands(inst, 0)
    }

    pub(super) fn retype_merges(&mut self) {
        for value in std::mem::take(&mut self.merges.merged) {
            let ty = self.pair_type();
            self.builder.function.set_type(value, ty);
        }
    }

    /// Replaces `ptr_eq`.
    pub(super) fn compare(&mut self, inst: Inst) -> Result<bool> {
        let [left, right] = [0, 1].map(|place| self.encode(self.builder.function.operands(inst)[place]));
        // Two numbers must mean two variables, which is not so of pointers that were loaded or picked by an index.
        let is_variable = |&root: &Value| {
            let producer = self.builder.function.producer(root);
            root.is_constant() || producer.is_some_and(|inst| self.builder.function[inst].op == Op::Variable)
        };
        if !self.merges.numbers.keys().all(is_variable) {
            return Err(self.error("pointers into unknown variables are compared"));
        }
        let equal = [0, 1].map(|part| self.builder.op(Op::Ieq, &[left[part], right[part]]));
        let both = self.builder.op(Op::And, &equal);
        self.replacements.insert(self.builder.function.result(inst), both);
        Ok(false)
    }

    /// Runs `each` for the variable that `place` turns out to be in.
    pub(super) fn at_each_root(
        &mut self,
        place: Place,
        result: Option<Type>,
        each: &mut Arm<Self, Cursor>,
    ) -> Result<Option<Value>> {
        let roots = match place.base {
            base if self.is_null(base) => Vec::new(),
            base if self.is_merged(base) => {
                let class = self.merges.class(base);
                self.merges.roots.get(&class).cloned().unwrap_or_default()
            }
            base => vec![(0, base)],
        };
        let (number, offset) = self.resolve(place);
        self.choose(number, &roots, result, &mut |this, (_, root)| {
            let cursor = this.cursor(root, offset.clone())?;
            each(this, cursor)
        })
    }
}
