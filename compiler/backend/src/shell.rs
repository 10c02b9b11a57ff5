//! Turns a stage's inputs and outputs into private variables, and its body into a block, so that code can stand before
//! and after it. The optimizer then makes values of the variables, and drops what no export needs.

use opsmith_ir::{
    Access, AddressSpace, Attribute, Builder, Builtin, Constant, Function, GlobalId, Inst, Module, Op, Region, Type,
    Value,
};
use opsmith_spirv::BuiltIn;
use rustc_hash::FxHashMap;

use crate::interface::{Interface, Leaf, Varying};
use crate::words;

pub struct Shell<'a> {
    pub builder: Builder<'a>,
    /// The shader's own instructions, until they are placed.
    body: Vec<Inst>,
}

impl<'a> Shell<'a> {
    /// Leaves the entry point's function empty.
    pub fn new(module: &'a mut Module) -> Self {
        let is_interface = |space| matches!(space, AddressSpace::Input | AddressSpace::Output);
        let mut addresses = FxHashMap::default();
        for id in module.globals.keys() {
            if is_interface(module.globals[id].space) {
                let old = module.address_of(id);
                module.globals[id].space = AddressSpace::Private;
                addresses.insert(old, module.address_of(id));
            }
        }
        module.entry_points[0].interface.clear();
        let (pool, function) = (&mut module.pool, &mut module.functions[module.entry_points[0].function]);
        function.map_operands(|value| addresses.get(&value).copied().unwrap_or(value));
        let private = pool.pointer(AddressSpace::Private);
        for value in function.values() {
            if pool.space(function.type_of(pool, value)).is_some_and(is_interface) {
                function.set_type(value, private);
            }
        }
        let body = std::mem::take(&mut function[Function::BODY].insts);
        Self { builder: Builder::new(pool, function), body }
    }

    /// Appends the shader's own code, and gives the block that holds it. Its returns leave that block.
    pub fn place_body(&mut self) -> (Inst, Region) {
        let (block, regions) = self.builder.construct(Op::Block, &[], 1);
        let (function, region) = (&mut *self.builder.function, regions.at(0));
        function[region].insts = std::mem::take(&mut self.body);
        let mut returns = Vec::new();
        function.walk(region, &mut |inst| returns.extend((function[inst].op == Op::Return).then_some(inst)));
        for inst in returns {
            (function[inst].op, function[inst].attribute) = (Op::Break, Attribute::Target(block));
        }
        (block, region)
    }

    /// Appends what `fill` does, for the lanes in which `condition` holds.
    pub fn when<T>(&mut self, condition: Value, fill: impl FnOnce(&mut Self) -> T) -> T {
        let (_, arms) = self.builder.construct(Op::If, &[condition], 2);
        let outer = std::mem::replace(&mut self.builder.region, arms.at(0));
        let result = fill(self);
        self.effect(Op::Yield, &[]);
        self.builder.region = arms.at(1);
        self.effect(Op::Yield, &[]);
        self.builder.region = outer;
        result
    }

    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.builder.op(op, operands)
    }

    /// Floating-point arithmetic to a shader's precision.
    pub fn math(&mut self, op: Op, operands: &[Value]) -> Value {
        words::math(&mut self.builder, op, operands)
    }

    pub fn effect(&mut self, op: Op, operands: &[Value]) {
        self.builder.inst(op, Attribute::None, operands);
    }

    pub fn indexed(&mut self, op: Op, index: u32, ty: Type, operands: &[Value]) -> Value {
        self.builder.value(op, Attribute::Index(index), ty, operands)
    }

    pub fn int(&mut self, number: u32) -> Value {
        self.builder.pool.i32(number)
    }

    pub fn float(&mut self, number: f64) -> Value {
        self.builder.pool.float(Type::F32, number)
    }

    pub fn wave_input(&mut self, sgpr: u32) -> Value {
        self.indexed(Op::WaveInput, sgpr, Type::I32, &[])
    }

    /// One scalar of a built-in that every stage has.
    pub fn common_input(&mut self, builtin: BuiltIn, index: u32) -> Option<Value> {
        let own = match builtin {
            BuiltIn::DeviceIndex => return Some(self.int(0)),
            BuiltIn::SubgroupSize => Builtin::SubgroupSize,
            BuiltIn::SubgroupLocalInvocationId => Builtin::Lane,
            BuiltIn::SubgroupEqMask => Builtin::LanesEq,
            BuiltIn::SubgroupLtMask => Builtin::LanesLt,
            BuiltIn::SubgroupLeMask => Builtin::LanesLe,
            BuiltIn::SubgroupGtMask => Builtin::LanesGt,
            BuiltIn::SubgroupGeMask => Builtin::LanesGe,
            _ => return None,
        };
        Some(self.builder.builtin(own, index as u8))
    }

    /// `ubfe` or `sbfe` of constant bits.
    pub fn field(&mut self, op: Op, word: Value, low: u32, bits: u32) -> Value {
        if bits == 32 {
            return word;
        }
        let (low, bits) = (self.int(low), self.int(bits));
        self.op(op, &[word, low, bits])
    }

    /// `value` as a `ty`, by `op`, unless it is one.
    pub fn convert(&mut self, op: Op, value: Value, ty: Type) -> Value {
        words::converted(&mut self.builder, op, value, ty)
    }

    pub fn address(&mut self, global: GlobalId) -> Value {
        let private = self.builder.pool.pointer(AddressSpace::Private);
        self.builder.pool.constant(private, Constant::Global(global))
    }

    fn pointer(&mut self, leaf: &Leaf) -> Value {
        let (start, offset) = (self.address(leaf.global), self.int(leaf.offset));
        self.op(Op::PtrOffset, &[start, offset])
    }

    pub fn store(&mut self, leaf: &Leaf, value: Value) {
        let pointer = self.pointer(leaf);
        self.builder.store(Access::of(leaf.ty), pointer, value);
    }

    /// A scalar from the one or two dwords that carry it between stages. A narrow one travels widened.
    pub fn join(&mut self, dwords: &[Value], ty: Type) -> Value {
        words::join(&mut self.builder, dwords, ty)
    }

    /// The dwords that carry an output, each as an f32.
    pub fn dwords(&mut self, leaf: &Leaf) -> Vec<Value> {
        let pointer = self.pointer(leaf);
        let value = self.builder.load(Access::of(leaf.ty), pointer);
        words::split(&mut self.builder, value, leaf.is_signed, Type::F32)
    }

    /// The channels of a varying that have a bit in `wanted`, as far as the shader writes them.
    pub fn varying(&mut self, outputs: &Interface, varying: Varying, wanted: u8) -> Channels {
        let mut channels: [Option<Value>; 4] = [None; 4];
        for leaf in outputs.used() {
            let Some((_, first)) = Varying::of(leaf.slot).filter(|(own, _)| *own == varying) else { continue };
            for (channel, dword) in (first..4).zip(self.dwords(leaf)).filter(|(channel, _)| wanted >> channel & 1 != 0)
            {
                channels[usize::from(channel)] = Some(dword);
            }
        }
        channels
    }

    /// What a vertex hands the rasterizer: its position, and then its size and its distances if it has them.
    pub fn position_vectors(&mut self, [position, size, distances]: [&[Leaf]; 3]) -> Vec<Channels> {
        let mut vectors: Vec<Channels> = Vec::new();
        for leaves in [position, size].into_iter().chain(distances.chunks(4)).filter(|leaves| !leaves.is_empty()) {
            vectors.push(std::array::from_fn(|index| leaves.get(index).map(|leaf| self.dwords(leaf)[0])));
        }
        if position.is_empty() {
            vectors.insert(0, [0.0, 0.0, 0.0, 1.0].map(|number| Some(self.float(number))));
        }
        vectors
    }

    /// Applies `map` to each component of a vector, or to a scalar.
    pub fn each<const N: usize>(
        &mut self,
        values: [Value; N],
        mut map: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let ty = self.builder.type_of(values[0]);
        let (len, scalar) = (u32::from(self.builder.pool.components(ty)), self.builder.pool.component(ty));
        let component = |index| {
            let parts = values.map(|value| {
                let part = if len == 1 { value } else { self.builder.extract(value, index) };
                self.convert(Op::Fconvert, part, Type::F32)
            });
            let result = map(self, parts);
            self.convert(Op::Fconvert, result, scalar)
        };
        let results: Vec<_> = (0..len).map(component).collect();
        if len == 1 { results[0] } else { self.builder.typed(Op::Construct, ty, &results) }
    }

    /// `index` says where the channels go, in the back end's own terms.
    pub fn export(&mut self, index: u32, channels: Channels) {
        let missing = self.builder.pool.undefined(Type::F32);
        self.builder.inst(Op::Export, Attribute::Index(index), &channels.map(|it| it.unwrap_or(missing)));
    }
}

/// What one export sends.
pub type Channels = [Option<Value>; 4];
