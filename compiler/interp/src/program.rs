//! What is fixed for a whole run: registers, addresses and constants.

use opsmith_ir::eval::{self, FloatModes, Leaves};
use opsmith_ir::{
    AddressSpace, Addressing, Arena, Attribute, Constant, Diagnostic, EntryPoint, Function, FunctionId, Global,
    GlobalId, Inst, Linkage, Module, Op, Type, TypeData, Value,
};
use opsmith_job::Job;
use rustc_hash::FxHashMap;

use crate::memory::{Memory, Shape, Sharing};
use crate::{Options, execute, refusal};

/// The most leaves that one value may have, and that all the registers of a workgroup may have.
const MAX_LEAVES: usize = 1 << 20;
const MAX_REGISTERS: usize = 1 << 28;

/// Where a value is kept: the lanes' leaves follow each other from `start`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Register {
    pub start: usize,
    pub leaves: usize,
}

pub(crate) struct Program<'a> {
    pub module: &'a Module,
    pub entry: &'a EntryPoint,
    pub job: &'a Job,
    pub options: &'a Options,
    pub modes: FloatModes,
    pub group_size: [u32; 3],
    /// No function calls itself, so each value and variable needs one place.
    pub registers: Arena<FunctionId, Arena<Value, Register>>,
    pub register_count: usize,
    pub variables: FxHashMap<(FunctionId, Inst), u64>,
    pub shapes: FxHashMap<Type, Shape>,
    /// The leaves of each constant, if it has a meaning here.
    pub constants: Vec<Option<Leaves>>,
    pub arguments: Vec<Leaves>,
    /// The address of the bytes of each of the job's arguments.
    pub buffers: Vec<u64>,
    /// What a pointer to a texel outside its image points to.
    pub outside_texel: u64,
}

pub(crate) fn describe(kind: &str, name: Option<&String>) -> String {
    name.map_or_else(|| format!("a {kind}"), |name| format!("the {kind} `{name}`"))
}

impl<'a> Program<'a> {
    pub(crate) fn new(
        module: &'a Module,
        entry: &'a EntryPoint,
        job: &'a Job,
        group_size: [u32; 3],
        options: &'a Options,
    ) -> Result<(Self, Memory), Diagnostic> {
        let mut program = Self {
            module,
            entry,
            job,
            options,
            modes: FloatModes(entry.float_controls),
            group_size,
            registers: Arena::default(),
            register_count: 0,
            variables: FxHashMap::default(),
            shapes: FxHashMap::default(),
            constants: Vec::new(),
            arguments: Vec::new(),
            buffers: Vec::new(),
            outside_texel: 0,
        };
        let mut memory = Memory::new(program.invocations());
        program.prepare(&mut memory).map_err(refusal)?;
        Ok((program, memory))
    }

    pub(crate) fn invocations(&self) -> u32 {
        self.group_size.iter().product()
    }

    pub(crate) fn subgroup_count(&self) -> u32 {
        self.invocations().div_ceil(self.options.subgroup_size)
    }

    /// Variables come first, because their pointers may have 32 bits.
    fn prepare(&mut self, memory: &mut Memory) -> Result<(), String> {
        let (module, pool) = (self.module, &self.module.pool);
        module.functions.iter().try_for_each(|(id, function)| self.place_function(id, function, memory))?;
        let mut globals = self.place_variables(memory)?;
        let own_copies = self.place_argument_variables(memory)?;
        if pool.addressing != Addressing::Physical32 {
            memory.end = memory.end.max(7 << 32);
        }
        self.bind_job(&own_copies, memory)?;
        for (id, global) in module.globals.iter() {
            if globals[id] == 0 {
                globals[id] = self.bind_resource(global, memory)?;
            }
        }
        self.outside_texel = memory.add("a texel outside its image".to_owned(), 8, Sharing::Dispatch(None))?;
        for value in pool.constants() {
            let leaves = self.constant(value, &globals, memory);
            self.constants.push(leaves);
        }
        for (id, global) in module.globals.iter() {
            let Some(initializer) = global.initializer else { continue };
            let Some(leaves) = self.constant_leaves(initializer) else {
                return Err(format!(
                    "the initializer of {} cannot be interpreted",
                    describe("global", global.name.as_ref())
                ));
            };
            let shape = Shape::of(pool, global.ty);
            let mut bytes = vec![0; shape.extent as usize];
            shape.write(leaves, &mut bytes);
            memory.initialize(globals[id], bytes);
        }
        Ok(())
    }

    fn place_function(&mut self, id: FunctionId, function: &Function, memory: &mut Memory) -> Result<(), String> {
        let pool = &self.module.pool;
        let mut registers = Arena::filled(function.value_count(), Register::default());
        let (mut values, mut accesses) = (function.parameters(Function::BODY).to_vec(), Vec::new());
        function.walk(Function::BODY, &mut |inst| {
            values.extend(function.results(inst));
            values.extend(function.regions(inst).iter().flat_map(|region| function.parameters(region)));
            if let Attribute::Access(access) = function[inst].attribute {
                accesses.push((inst, access.ty));
            }
        });
        let too_large =
            || format!("{} holds more values than can be interpreted", describe("function", function.name.as_ref()));
        for value in values {
            let leaves = pool.leaf_count(function.type_of(pool, value)).min(MAX_LEAVES);
            registers[value] = Register { start: self.register_count, leaves };
            self.register_count += leaves * self.options.subgroup_size as usize;
            if leaves == MAX_LEAVES || self.register_count * self.subgroup_count() as usize > MAX_REGISTERS {
                return Err(too_large());
            }
        }
        self.registers.push(registers);
        for (inst, ty) in accesses {
            if function[inst].op == Op::Variable {
                let name = function.value_names.iter().find(|named| named.0 == function.result(inst));
                let name = describe("variable", name.map(|named| &named.1));
                self.variables.insert((id, inst), memory.add(name, pool.layout(ty).size.into(), Sharing::Invocation)?);
            } else if pool.leaf_count(ty) >= MAX_LEAVES {
                return Err(too_large());
            } else {
                self.shapes.entry(ty).or_insert_with(|| Shape::of(pool, ty));
            }
        }
        Ok(())
    }

    /// The address of each global that the module owns, and 0 for the rest.
    fn place_variables(&self, memory: &mut Memory) -> Result<Arena<GlobalId, u64>, String> {
        let pool = &self.module.pool;
        let is_overlaid = |global: &Global| {
            global.space == AddressSpace::Workgroup
                && matches!(pool[global.ty], TypeData::Struct(id) if pool[id].is_block)
        };
        let size = |global: &Global| u64::from(pool.layout(global.ty).size);
        let globals = self.module.globals.values();
        let overlay = globals.iter().filter(|global| is_overlaid(global)).map(size).max().unwrap_or(0);
        let overlay = memory.add("the workgroup's blocks".to_owned(), overlay, Sharing::Workgroup)?;
        let place = |global: &Global| {
            let sharing = match global.space {
                _ if matches!(global.linkage, Linkage::Import(_)) || global.binding.is_some() => return Ok(0),
                _ if is_overlaid(global) => return Ok(overlay),
                AddressSpace::Private | AddressSpace::Function => Sharing::Invocation,
                AddressSpace::Workgroup => Sharing::Workgroup,
                AddressSpace::Global | AddressSpace::Constant => Sharing::Dispatch(None),
                _ => return Ok(0),
            };
            memory.add(describe("variable", global.name.as_ref()), size(global), sharing)
        };
        globals.iter().map(place).collect()
    }

    pub(crate) fn constant_leaves(&self, value: Value) -> Option<&[u64]> {
        self.constants.get(value.constant_index()?)?.as_deref()
    }

    fn constant(&self, value: Value, globals: &Arena<GlobalId, u64>, memory: &Memory) -> Option<Leaves> {
        let pool = &self.module.pool;
        let ty = pool.type_of(value).filter(|&ty| pool.leaf_count(ty) < MAX_LEAVES)?;
        let mut leaves = Leaves::new();
        match *pool.get(value)? {
            Constant::Scalar(bits) => leaves.push(bits),
            Constant::Global(id) => leaves.push(globals[id]),
            Constant::Zero | Constant::Undefined => leaves.resize(pool.leaf_count(ty), 0),
            Constant::Composite(ref parts) => {
                parts
                    .iter()
                    .try_for_each(|&part| self.constant_leaves(part).map(|part| leaves.extend_from_slice(part)))?;
            }
            Constant::Expression { op, attribute, ref operands } => {
                let known = |&operand| Some((pool.type_of(operand)?, self.constant_leaves(operand)?));
                let operands: Vec<_> = operands.iter().map(known).collect::<Option<_>>()?;
                match execute::address(pool, memory, (op, attribute), ty, &operands).ok()? {
                    Some(address) => leaves.push(address),
                    None => eval::operation(pool, (op, attribute), ty, &operands, &self.modes, &mut leaves)?,
                }
            }
            _ => return None,
        }
        Some(leaves)
    }
}
