//! Builds constructs. Closing one merges what its exits carry, and dissolves it if it decides nothing.

use opsmith_ir::{Arena, Attribute, Flags, Function, Inst, Key, MAX_NESTING, Op, Region, Type, Value};
use smallvec::SmallVec;

use super::{Instruction, Rewriter};
use crate::{Level, Values};

/// A construct that is being built.
#[derive(Debug, Clone, Copy)]
pub struct Label(usize);

type Edges = SmallVec<[Inst; 4]>;

#[derive(Debug)]
struct Open {
    inst: Inst,
    parent: Region,
    /// Values below this were made before the construct.
    first_value: usize,
    /// The terminators that lead to its results, and to its continuing region.
    exits: Edges,
    continues: Edges,
    is_loop: bool,
    /// The values that were moved out of it.
    hoisted: Values,
}

/// How many values may leave one loop. Each takes a register throughout.
const MAX_HOISTED: usize = 8;

/// Where instructions go, and which of them are in scope.
#[derive(Debug)]
pub(super) struct Flow {
    pub region: Region,
    /// Whether the region still lacks its terminator.
    is_live: bool,
    pub hoists: bool,
    open: Vec<Open>,
    homes: Arena<Inst, Region>,
    is_open: Arena<Region, bool>,
}

impl Default for Flow {
    fn default() -> Self {
        let (open, homes) = Default::default();
        Self { region: Function::BODY, is_live: true, hoists: false, open, homes, is_open: Arena::filled(1, true) }
    }
}

impl Flow {
    pub(super) fn reserve(&mut self, count: usize) {
        self.homes.grow(count, Function::BODY);
    }

    /// Whether the results of an instruction that was appended can be used here.
    #[inline]
    pub(super) fn is_in_scope(&self, inst: Inst) -> bool {
        self.is_open[self.homes[inst]]
    }

    pub(super) fn is_within(&self, region: Region) -> bool {
        self.is_open[region]
    }

    pub(super) fn is_at_top(&self, inst: Inst) -> bool {
        self.homes[inst] == Function::BODY
    }

    /// Whether a value can be used here, after a construct that began with `first_value`.
    fn can_see(&self, function: &Function, value: Value, first_value: usize) -> bool {
        value.is_constant()
            || value.index() < first_value
            || function.producer(value).is_some_and(|inst| self.is_in_scope(inst))
    }
}

impl Rewriter<'_> {
    /// Whether control can reach the next instruction.
    #[inline]
    pub fn is_live(&self) -> bool {
        self.flow.is_live
    }

    #[inline]
    pub(super) fn append(&mut self, inst: Inst) {
        self.append_to(self.flow.region, inst);
    }

    /// An open construct is not listed yet, so what is appended to a region around it comes before it.
    #[inline(always)]
    pub(super) fn append_to(&mut self, region: Region, inst: Inst) {
        let insts = &self.function[region].insts;
        if self.flow.homes.get(inst).is_none() || insts.len() == insts.capacity() {
            self.make_room(region, inst);
        }
        self.flow.homes[inst] = region;
        self.function[region].insts.push(inst);
    }

    #[inline(never)]
    fn make_room(&mut self, region: Region, inst: Inst) {
        if self.flow.homes.get(inst).is_none() {
            self.flow.homes.grow(2 * self.function.inst_count(), Function::BODY);
        }
        // Most regions then need no second allocation.
        self.function[region].insts.reserve(24);
    }

    /// Appends a pure instruction before the innermost loop, if it runs on every trip with the same operands.
    pub(super) fn hoist_from_loop(&mut self, inst: Inst) -> bool {
        let Some(&mut Open { is_loop: true, parent, first_value, ref mut hoisted, .. }) = self.flow.open.last_mut()
        else {
            return false;
        };
        let (op, operands) = (self.function[inst].op, self.function.operands(inst));
        let is_outside = |value: &Value| {
            value.is_constant()
                || value.index() < first_value
                || hoisted.contains(value)
                || self.function.producer(*value).is_some_and(|inst| self.flow.homes[inst] == Function::BODY)
        };
        // A constant step of an address costs nothing where it is, and a register anywhere else.
        let is_worthwhile = op.is_elementwise() || matches!(op, Op::Bitcast | Op::Builtin);
        if !(is_worthwhile && hoisted.len() < MAX_HOISTED && operands.iter().all(is_outside)) {
            return false;
        }
        hoisted.push(self.function.result(inst));
        self.append_to(parent, inst);
        true
    }

    /// Appends an instruction with any number of results, and leaves it as it is.
    pub fn verbatim(&mut self, new: Instruction<'_>, results: impl IntoIterator<Item = Type>) -> Values {
        let inst = self.create(new);
        self.append(inst);
        self.note_effect(inst);
        self.flow.is_live = !new.op.is_terminator();
        results.into_iter().map(|ty| self.function.add_result(inst, ty)).collect()
    }

    /// Ends the region.
    pub fn terminate(&mut self, op: Op, attribute: Attribute, values: &[Value]) -> Inst {
        let inst = self.function.create(op, attribute, values, self.position);
        self.append(inst);
        self.flow.is_live = false;
        inst
    }

    /// Starts a construct with `count` regions. Each must be entered in turn, and then it must be closed.
    pub fn open(&mut self, op: Op, flags: Flags, operands: &[Value], count: usize) -> Label {
        if self.flow.open.len() >= MAX_NESTING {
            self.refuse(format!("control flow is nested deeper than {MAX_NESTING} levels"));
        }
        let attribute = Attribute::Regions(self.function.create_regions(count));
        let inst = self.create(Instruction { op, attribute, flags, ty: Type::VOID, operands });
        self.flow.is_open.grow(self.function.region_count(), false);
        let (parent, first_value) = (self.flow.region, self.function.value_count());
        let (exits, continues, hoisted) = Default::default();
        self.flow.open.push(Open { inst, parent, first_value, exits, continues, is_loop: op == Op::Loop, hoisted });
        if op == Op::Loop {
            self.memory.forget();
        }
        Label(self.flow.open.len() - 1)
    }

    fn move_to(&mut self, region: Region, parent: Region) {
        self.flow.is_open[self.flow.region] = self.flow.region == parent;
        self.flow.is_open[region] = true;
        (self.flow.region, self.flow.is_live) = (region, true);
    }

    /// Goes to the start of a region. Gives the parameters that the construct's arguments are passed to.
    pub fn enter(&mut self, label: Label, place: usize) -> Values {
        let Open { inst, parent, .. } = self.flow.open[label.0];
        let region = self.function.regions(inst).at(place);
        self.move_to(region, parent);
        if self.function[inst].op == Op::If {
            self.assume(self.function.operands(inst)[0], place == 0);
        }
        let mut values =
            Values::from_slice(&self.function.operands(inst)[self.function[inst].op.info().operands.len()..]);
        values.iter_mut().for_each(|value| *value = self.function.add_parameter(region, self.type_of(*value)));
        values
    }

    /// Goes to a loop's continuing region, and gives what its body sent there. If nothing leads there, it is ended.
    pub fn enter_continuing(&mut self, label: Label) -> Option<Values> {
        let Open { inst, parent, first_value, .. } = self.flow.open[label.0];
        let (region, edges) =
            (self.function.regions(inst).at(1), std::mem::take(&mut self.flow.open[label.0].continues));
        self.move_to(region, parent);
        if edges.is_empty() {
            self.terminate(Op::Unreachable, Attribute::None, &[]);
            return None;
        }
        Some(self.merge(&edges, first_value, |rewriter, ty, _| rewriter.function.add_parameter(region, ty).into()))
    }

    /// Ends the region by leaving a construct with its results.
    pub fn leave(&mut self, label: Label, values: &[Value]) {
        let construct = self.flow.open[label.0].inst;
        let exit = self.jump(label, Op::Break, self.function[construct].op != Op::Loop, values);
        self.flow.open[label.0].exits.push(exit);
    }

    /// Ends the region by going to a loop's continuing region.
    pub fn continue_loop(&mut self, label: Label, values: &[Value]) {
        let edge = self.jump(label, Op::Continue, true, values);
        self.flow.open[label.0].continues.push(edge);
    }

    fn jump(&mut self, label: Label, op: Op, may_yield: bool, values: &[Value]) -> Inst {
        if may_yield && label.0 + 1 == self.flow.open.len() {
            self.terminate(Op::Yield, Attribute::None, values)
        } else {
            self.terminate(op, Attribute::Target(self.flow.open[label.0].inst), values)
        }
    }

    /// Ends the innermost construct, and gives its results if control gets past it.
    pub fn close(&mut self) -> Option<Values> {
        let Open { inst, parent, first_value, exits, .. } = self.flow.open.pop()?;
        self.move_to(parent, parent);
        let (op, regions) = (self.function[inst].op, self.function.regions(inst));
        let homes: SmallVec<[Region; 2]> = exits.iter().take(3).map(|&exit| self.flow.homes[exit]).collect();
        match (op, &exits[..]) {
            (Op::Block, []) => {
                self.hoist(regions.at(0), 0);
                self.flow.is_live = false;
                return None;
            }
            (_, []) => {
                self.append(inst);
                self.terminate(Op::Unreachable, Attribute::None, &[]);
                return None;
            }
            // The only region that gets past the construct may as well stand after it.
            (Op::If | Op::Block, &[exit]) if regions.iter().any(|region| region == homes[0]) => {
                let results = Values::from_slice(self.function.operands(exit));
                if op == Op::If {
                    self.function.set_operands(exit, &[]);
                    self.append(inst);
                    self.assume(self.function.operands(inst)[0], homes[0] == regions.at(0));
                }
                self.hoist(homes[0], 1);
                return Some(results);
            }
            _ => {}
        }
        let is_diamond = op == Op::If && homes.iter().copied().eq(regions.iter()) && self.level != Level::Minimal;
        let condition = self.function.operands(inst).first().copied().filter(|_| is_diamond);
        let is_flat = is_diamond && self.is_worth_flattening(inst, exits[0]);
        if is_flat {
            regions.iter().for_each(|region| self.hoist(region, 1));
        } else {
            self.append(inst);
        }
        let keeps = self.function[inst].flags.contains(Flags::KEEP);
        Some(self.merge(&exits, first_value, |rewriter, ty, sources| {
            let are_at_hand =
                is_flat || sources.iter().all(|&source| rewriter.flow.can_see(&rewriter.function, source, first_value));
            match condition.filter(|_| are_at_hand && !keeps && rewriter.is_selectable(ty)) {
                Some(condition) => {
                    Merged::Elsewhere(rewriter.typed(Op::Select, ty, &[condition, sources[0], sources[1]]))
                }
                None => rewriter.function.add_result(inst, ty).into(),
            }
        }))
    }

    /// Moves all but the last `keep` instructions of `region` to the end of the current one.
    fn hoist(&mut self, region: Region, keep: usize) {
        let mut insts = std::mem::take(&mut self.function[region].insts);
        let moved = &insts[..insts.len() - keep];
        moved.iter().for_each(|&inst| self.flow.homes[inst] = self.flow.region);
        self.function[self.flow.region].insts.extend_from_slice(moved);
        insts.drain(..moved.len());
        self.function[region].insts = insts;
    }

    fn is_selectable(&self, ty: Type) -> bool {
        self.pool.component(ty).is_scalar() || self.backend.is_some()
    }

    /// Whether both regions of an `if` can run always, and cost less than the branch.
    fn is_worth_flattening(&self, inst: Inst, exit: Inst) -> bool {
        let (function, flags) = (&self.function, self.function[inst].flags);
        let mut budget: usize = match () {
            () if flags.contains(Flags::KEEP) => return false,
            () if flags.contains(Flags::FLATTEN) => 64,
            () if self.backend.is_some() => 12,
            () => 4,
        };
        let fits = |&inner: &Inst| {
            let op = function[inner].op;
            let is_free = matches!(op, Op::Yield | Op::Construct | Op::Extract | Op::Bitcast | Op::Builtin);
            let is_cheap = op.is_pure() && !op.is_costly() && (op.is_elementwise() || op == Op::PtrOffset);
            is_free || (is_cheap && budget.checked_sub(1).inspect(|&rest| budget = rest).is_some())
        };
        function.regions(inst).iter().flat_map(|region| &function[region].insts).all(fits)
            && function.operands(exit).iter().all(|&value| self.is_selectable(self.type_of(value)))
    }

    /// One value for each that `edges` carry. Where they all carry the same one from outside, it stays off the edges.
    fn merge(
        &mut self,
        edges: &[Inst],
        first_value: usize,
        mut join: impl FnMut(&mut Self, Type, &[Value]) -> Merged,
    ) -> Values {
        let (mut merged, mut kept, mut sources) = (Values::new(), 0, Values::new());
        for place in 0..self.function.operands(edges[0]).len() {
            sources.clear();
            sources.extend(edges.iter().map(|&edge| self.function.operands(edge)[place]));
            let first = sources.iter().copied().find(|&source| !self.is_undefined(source)).unwrap_or(sources[0]);
            let is_outside = self.flow.can_see(&self.function, first, first_value);
            if is_outside && sources.iter().all(|&source| source == first || self.is_undefined(source)) {
                merged.push(first);
                continue;
            }
            match join(self, self.type_of(first), &sources) {
                Merged::Elsewhere(value) => merged.push(value),
                Merged::OnEdges(value) => {
                    let zeros = sources.iter().fold(u64::MAX, |zeros, &source| zeros & self.known_zeros(source));
                    self.set_zeros(value, zeros);
                    edges
                        .iter()
                        .zip(&sources)
                        .for_each(|(&edge, &source)| self.function.operands_mut(edge)[kept] = source);
                    merged.push(value);
                    kept += 1;
                }
            }
        }
        edges.iter().for_each(|&edge| self.function.truncate_operands(edge, kept));
        merged
    }
}

/// Where a merged value comes from.
enum Merged {
    /// It is a result or a parameter, which each edge carries a value for.
    OnEdges(Value),
    Elsewhere(Value),
}

impl From<Value> for Merged {
    fn from(value: Value) -> Self {
        Self::OnEdges(value)
    }
}
