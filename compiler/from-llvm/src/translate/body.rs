//! The state of one function's translation, and its operands.

use std::rc::Rc;

use opsmith_ir::{AddressSpace, Builder, Flags, Function, Op, Region, Type, Value};
use opsmith_library::Lanes;
use smallvec::SmallVec;

use super::Context;
use super::control::Label;
use super::hlsl::{Handles, Texel};
use super::packets::Packet;
use super::scopes::{ConstructId, Origin, Scopes};
use crate::Result;
use crate::syntax::{self, BlockId, Inst, Kind, LocalId, Operand, SymbolId};
use opsmith_ir::structure::{NodeId, Plan};

pub(super) type Values = SmallVec<[Value; 4]>;

/// What a value of LLVM's stands for.
#[derive(Clone, Copy)]
pub(super) enum Item {
    /// A pointer keeps the address space that it is known to have, whatever casts it has been through.
    Value(Value),
    /// A pointer that only loads may use.
    Packet(Packet),
    /// A pointer into a typed buffer, which only loads and stores may use.
    Texel(Texel),
}

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub(super) item: Item,
    origin: Origin,
    block: NodeId,
}

/// What is worked out once for a function, however often it is inlined.
pub(super) struct Outline {
    pub(super) plan: Plan,
    /// By local: the `alloca`s whose address goes nowhere, and whose one store comes before all their loads.
    pub(super) cells: Vec<bool>,
}

/// The source function that is being walked.
#[derive(Default)]
pub(super) struct Frame {
    locals: Vec<Option<Local>>,
    /// By node, how a branch to it is made.
    pub(super) labels: Vec<Option<Label>>,
    pub(super) block: NodeId,
    /// What a return leaves, if the function is inlined.
    pub(super) exit: Option<ConstructId>,
}

pub(super) struct Body<'c, 'a> {
    pub(super) cx: &'c mut Context<'a>,
    pub(super) function: Function,
    pub(super) region: Region,
    pub(super) flags: Flags,
    pub(super) scopes: Scopes,
    pub(super) frame: Frame,
    /// Regions and inlined calls around the current instruction.
    pub(super) depth: usize,
    /// The instructions of inlined functions so far.
    pub(super) inlined: usize,
    pub(super) handles: Handles,
}

/// A function with its outline.
#[derive(Clone, Copy)]
pub(super) struct Walk<'w, 'a> {
    pub(super) source: &'a syntax::Function<'a>,
    pub(super) outline: &'w Outline,
}

impl<'a> Context<'a> {
    pub(super) fn outline(&mut self, symbol: SymbolId, function: &syntax::Function<'_>) -> Rc<Outline> {
        let module = self.source;
        let make = || {
            let blocks = 0..function.blocks.len() as BlockId;
            let successors = |block| {
                let mut targets: SmallVec<_> =
                    module.operands(function.terminator(block)).iter().filter_map(|to| to.value.block()).collect();
                targets.sort_unstable();
                targets.dedup();
                targets
            };
            let tokens = blocks.clone().flat_map(|block| {
                function.insts(block).iter().filter_map(Inst::token).map(move |token| (token, block))
            });
            let ties: Vec<_> =
                tokens.filter_map(|(token, block)| Some((function.locals[token as usize].block?, block))).collect();
            let plan = Plan::new(blocks.map(successors).collect(), &ties);
            Rc::new(Outline { cells: cells(module, function, &plan), plan })
        };
        self.outlines.entry(symbol).or_insert_with(make).clone()
    }
}

fn cells(module: &syntax::Module<'_>, function: &syntax::Function<'_>, plan: &Plan) -> Vec<bool> {
    let mut types = Vec::new();
    for inst in function.insts(0) {
        if let (Kind::Alloca { element, .. }, Some(local), []) = (inst.kind, inst.result, module.operands(inst)) {
            types.resize(function.locals.len(), None);
            types[local as usize] = Some(element);
        }
    }
    let (mut stores, mut loads) = (vec![None; types.len()], Vec::new());
    let marks_lifetime = |callee: &Operand| {
        module
            .symbol_behind(callee.value)
            .is_some_and(|symbol| module.symbol(symbol).name.starts_with("llvm.lifetime."))
    };
    for block in 0..if types.is_empty() { 0 } else { function.blocks.len() as BlockId } {
        for (index, inst) in function.insts(block).iter().enumerate() {
            let operands = module.operands(inst);
            for (place, operand) in operands.iter().enumerate() {
                let syntax::Value::Local(local) = operand.value else { continue };
                let local = local as usize;
                match inst.kind {
                    Kind::Load { .. } if types[local] == Some(inst.ty) => loads.push((local, block, index)),
                    Kind::Store { .. }
                        if place == 0 && types[local] == Some(operands[1].ty) && stores[local].is_none() =>
                    {
                        stores[local] = Some((block, index));
                    }
                    Kind::Call { .. } if marks_lifetime(&operands[0]) => {}
                    _ => types[local] = None,
                }
            }
        }
    }
    for (local, block, index) in loads {
        stores[local]
            .take_if(|&mut (home, place)| if home == block { place > index } else { !plan.dominates(home, block) });
    }
    types.into_iter().zip(stores).map(|(ty, store)| ty.is_some() && store.is_some()).collect()
}

impl Frame {
    pub(super) fn new(walk: Walk<'_, '_>) -> Self {
        let (locals, labels) = (vec![None; walk.source.locals.len()], vec![None; walk.outline.plan.nodes.len()]);
        Self { locals, labels, block: 0, exit: None }
    }
}

impl<'c, 'a> Body<'c, 'a> {
    pub(super) fn new(cx: &'c mut Context<'a>, function: Function) -> Self {
        let (flags, scopes, frame, depth, inlined, handles) = Default::default();
        Self { cx, function, region: Function::BODY, flags, scopes, frame, depth, inlined, handles }
    }

    #[inline]
    pub(super) fn build(&mut self) -> Builder<'_> {
        let (region, position, flags) = (self.region, self.cx.position, self.flags);
        Builder { pool: &mut self.cx.ir.pool, function: &mut self.function, region, position, flags }
    }

    #[inline]
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.function.type_of(&self.cx.ir.pool, value)
    }

    pub(super) fn here(&self) -> Origin {
        Origin { region: self.region, time: self.function.inst_count() as u32 }
    }

    #[inline]
    pub(super) fn define(&mut self, local: LocalId, item: Item) {
        self.frame.locals[local as usize] = Some(Local { item, origin: self.here(), block: self.frame.block });
    }

    /// Translates an instruction that is neither a phi nor a terminator.
    pub(super) fn instruction(&mut self, walk: Walk<'_, 'a>, inst: &Inst<'a>) -> Result<()> {
        self.cx.position = inst.position;
        let cell = match self.cx.source.operands(inst).first().map(|first| first.value) {
            Some(syntax::Value::Local(local)) if walk.outline.cells.get(local as usize) == Some(&true) => Some(local),
            _ => None,
        };
        let item = match (inst.kind, cell, inst.result) {
            (Kind::Alloca { .. }, _, Some(local)) if walk.outline.cells.get(local as usize) == Some(&true) => None,
            (Kind::Store { .. }, Some(cell), _) => {
                let item = self.item(Some(walk), self.cx.source.operands(inst)[1])?;
                self.define(cell, item);
                None
            }
            (Kind::Load { .. }, Some(cell), _) => {
                Some(self.item(Some(walk), Operand { ty: inst.ty, value: syntax::Value::Local(cell) })?)
            }
            _ => self.operation(Some(walk), inst)?,
        };
        if let (Some(local), Some(item)) = (inst.result, item) {
            self.define(local, item);
        }
        Ok(())
    }

    /// Translates an instruction, or with no `walk` a constant expression.
    fn operation(&mut self, walk: Option<Walk<'_, 'a>>, inst: &Inst<'a>) -> Result<Option<Item>> {
        let operands = self.cx.source.operands(inst);
        if let Kind::Call { align, .. } = inst.kind {
            return self.call(walk, inst, align);
        }
        let mut items = SmallVec::<[Item; 4]>::new();
        for operand in operands {
            items.push(self.item(walk, *operand)?);
        }
        let outer = std::mem::replace(&mut self.flags, inst.flags);
        let result = match inst.kind {
            Kind::Address { element } => self.address(element, operands, &items).map(Some),
            Kind::Load { align, atomic: None } => {
                self.load(inst.ty, align, items[0]).map(|item| Some(Item::Value(item)))
            }
            Kind::Store { align, atomic: None } => self.store(operands[1].ty, align, items[0], items[1]).map(|()| None),
            Kind::Cast(syntax::Cast::Space | syntax::Cast::Bits) if !matches!(items[0], Item::Value(_)) => {
                Ok(Some(items[0]))
            }
            _ => {
                let values = self.values(&items)?;
                self.value_operation(inst, operands, &values).map(|value| value.map(Item::Value))
            }
        };
        self.flags = outer;
        result
    }

    fn value_operation(&mut self, inst: &Inst<'a>, operands: &[Operand], values: &[Value]) -> Result<Option<Value>> {
        let is_wide = |ty| self.high_bits(ty).is_some();
        Ok(Some(match inst.kind {
            Kind::Arithmetic(_) | Kind::Compare(_) | Kind::Cast(_) | Kind::WideInteger(_)
                if is_wide(inst.ty) || operands.first().is_some_and(|first| is_wide(first.ty)) =>
            {
                self.wide(inst, operands, values)?
            }
            Kind::Arithmetic(op) => self.arithmetic(op, inst.ty, values)?,
            Kind::Compare(op) => self.compare(op, inst.ty, values)?,
            Kind::Ordered(is_ordered) => self.ordered(is_ordered, values),
            Kind::Always(answer) => {
                let mut builder = self.build();
                let ty = builder.shaped(Type::BOOL, builder.type_of(values[0]));
                builder.filled(ty, answer.into())
            }
            Kind::Cast(cast) => self.cast(cast, operands[0].ty, inst.ty, values[0])?,
            Kind::Select => self.select(operands[1].ty, values)?,
            Kind::Freeze => match self.cx.ir.pool.get(values[0]) {
                Some(opsmith_ir::Constant::Undefined) => {
                    self.item_value(None, Operand { ty: inst.ty, value: syntax::Value::Zero })?
                }
                _ => values[0],
            },
            Kind::ExtractElement => self.extract_element(values),
            Kind::InsertElement => self.insert_element(values),
            Kind::Shuffle => self.shuffle(values),
            Kind::ExtractValue => self.extract_value(operands, values[0])?,
            Kind::InsertValue => self.insert_value(operands, values[0], values[1])?,
            Kind::Aggregate => self.aggregate(inst.ty, operands, values)?,
            Kind::Splat => {
                let ty = self.cx.ty(inst.ty)?;
                self.build().gather(ty, |_, _| values[0])
            }
            Kind::Bytes(text) => self.bytes(inst.ty, text)?,
            Kind::Alloca { element, align } => self.allocate(element, align, values.first().copied())?,
            Kind::Unsupported(what) => return self.cx.refuse(what),
            _ => return self.atomic(inst, operands, values),
        }))
    }

    pub(super) fn values(&self, items: &[Item]) -> Result<Values> {
        items.iter().map(|item| self.plain(*item)).collect()
    }

    #[inline]
    pub(super) fn plain(&self, item: Item) -> Result<Value> {
        match item {
            Item::Value(value) => Ok(value),
            Item::Packet(packet) => self.cx.refuse(format_args!("using a pointer to {packet} for anything but a load")),
            Item::Texel(_) => self.cx.refuse("using a typed buffer's element for anything but a load or a store"),
        }
    }

    pub(super) fn item_value(&mut self, walk: Option<Walk<'_, 'a>>, operand: Operand) -> Result<Value> {
        let item = self.item(walk, operand)?;
        self.plain(item)
    }

    /// An operand with just the type that it is written with.
    pub(super) fn exact(&mut self, walk: Option<Walk<'_, 'a>>, operand: Operand) -> Result<Value> {
        let (value, ty) = (self.item_value(walk, operand)?, self.cx.ty(operand.ty)?);
        self.coerce(value, ty)
    }

    /// Gives a pointer the address space of `ty`.
    pub(super) fn coerce(&mut self, mut value: Value, ty: Type) -> Result<Value> {
        let own = self.type_of(value);
        let (Some(from), Some(to)) = (self.cx.ir.pool.space(own), self.cx.ir.pool.space(ty)) else { return Ok(value) };
        if from == to {
            return Ok(value);
        }
        if self.cx.ir.pool.get(value) == Some(&opsmith_ir::Constant::Zero) {
            return Ok(self.cx.ir.pool.zero(ty));
        }
        // A kernel's `byref` argument is written as constant memory, but is a private copy to us.
        if (from, to) == (AddressSpace::Function, AddressSpace::Constant) {
            return self
                .cx
                .refuse("keeping the address of a `byref` argument or of private memory as a constant pointer");
        }
        if from != AddressSpace::Generic && to != AddressSpace::Generic {
            let generic = self.cx.ir.pool.pointer(AddressSpace::Generic);
            value = self.coerce(value, generic)?;
        }
        Ok(Builder { flags: Flags::NONE, ..self.build() }.typed(Op::CastSpace, ty, &[value]))
    }

    #[inline]
    pub(super) fn item(&mut self, walk: Option<Walk<'_, 'a>>, operand: Operand) -> Result<Item> {
        let ty = self.cx.ty(operand.ty)?;
        let pool = &mut self.cx.ir.pool;
        Ok(Item::Value(match operand.value {
            syntax::Value::Local(local) => return self.local(walk, local, operand.ty, ty),
            syntax::Value::Bits(bits) => {
                pool.scalar(ty, bits & u64::MAX.unbounded_shr(64 - self.cx.source.types.bits(operand.ty)))
            }
            syntax::Value::Zero => self.zero(operand.ty)?,
            syntax::Value::Undefined => pool.undefined(ty),
            syntax::Value::Symbol(symbol) => return self.symbol(symbol),
            syntax::Value::Expression(id) => {
                let item = self.operation(None, &self.cx.source.expressions[id as usize])?;
                return item.ok_or_else(|| self.cx.error("a constant has no value"));
            }
            syntax::Value::Block(_) => return self.cx.refuse("a label as a value"),
        }))
    }

    #[inline]
    fn local(&mut self, walk: Option<Walk<'_, 'a>>, id: LocalId, written: syntax::TypeId, ty: Type) -> Result<Item> {
        let Some(walk) = walk else { return Err(self.cx.error("a constant cannot be made of a function's values")) };
        let name = walk.source.locals[id as usize].name;
        let item = match self.frame.locals[id as usize] {
            Some(local) if self.scopes.is_open(local.origin.region) => Some(local.item),
            Some(local) if walk.outline.plan.dominates(local.block, self.frame.block) => self.carry(local),
            _ => None,
        };
        let Some(item) = item else {
            return Err(self.cx.error(format_args!("`%{name}` is not defined on every path to this use")));
        };
        let is_pointer = |ty| self.cx.ir.pool.space(ty).is_some();
        match item {
            Item::Value(value) if self.type_of(value) != ty && !(is_pointer(ty) && is_pointer(self.type_of(value))) => {
                Err(self
                    .cx
                    .error(format_args!("`%{name}` is not of type `{}`", self.cx.source.types.describe(written))))
            }
            _ => Ok(item),
        }
    }

    fn carry(&mut self, local: Local) -> Option<Item> {
        let now = self.here().time;
        let mut carry = |value: Value| match value.is_constant() {
            true => Some(value),
            false => self.scopes.carry(&mut self.function, &mut self.cx.ir.pool, value, local.origin, now),
        };
        Some(match local.item {
            Item::Value(value) => Item::Value(carry(value)?),
            Item::Texel(texel) => {
                Item::Texel(Texel { image: carry(texel.image)?, index: carry(texel.index)?, ..texel })
            }
            item @ Item::Packet(_) => item,
        })
    }
}
