//! Global variables.

use opsmith_ir::{AddressSpace, Annotation, Constant, Function, Global, GlobalId, Linkage, OpaqueOperand, Value};
use opsmith_spirv::Decoration;
use rustc_hash::FxHashMap;

use super::{Body, Context, Item};
use crate::Result;
use crate::syntax::{self, Definition, Metadata, SymbolId};

impl<'a> Context<'a> {
    /// The IR's global for a variable. Its initializer comes later.
    pub(super) fn global(&mut self, symbol: SymbolId, variable: &syntax::Variable<'_>) -> Result<GlobalId> {
        if let Some(&id) = self.globals.get(&symbol) {
            return Ok(id);
        }
        let (declared, info) = (self.source.symbol(symbol), self.info(variable.ty)?);
        let space = match self.space(variable.space)? {
            AddressSpace::Function | AddressSpace::Generic if self.platform.is_hlsl() => AddressSpace::Private,
            // LLVM lets a global be in the default space, and its back ends move it to device memory.
            AddressSpace::Function | AddressSpace::Generic => AddressSpace::Global,
            space => space,
        };
        let ty = self.in_memory(info);
        let ty = if space == AddressSpace::PushConstant { self.block(ty, false) } else { ty };
        let mut global = Global::new(ty, space);
        (global.name, global.position) = (Some(declared.name.to_string()), declared.position);
        global.align = if self.is_shader { 0 } else { variable.align.max(info.align) };
        global.qualifiers.read_only =
            variable.is_constant && matches!(space, AddressSpace::Global | AddressSpace::Constant);
        global.decorations = self.decorations(symbol);
        let is_interface = matches!(space, AddressSpace::Input | AddressSpace::Output | AddressSpace::PushConstant);
        match variable.initializer.map(|initializer| initializer.value) {
            None if is_interface || self.is_shader && space == AddressSpace::Workgroup => {}
            None => global.linkage = Linkage::Import(declared.name.to_string()),
            Some(syntax::Value::Undefined) => {}
            // clang writes zeros for `groupshared`, which HLSL leaves undefined.
            Some(_) if self.is_shader && (space == AddressSpace::Workgroup || info.has_handles) => {}
            Some(_) => self.unfinished.push(symbol),
        }
        let id = self.ir.globals.push(global);
        self.globals.insert(symbol, id);
        Ok(id)
    }

    /// Workgroup memory for one `element` from each subgroup. The largest workgroup has so many of four lanes.
    pub(super) fn scratch(&mut self, element: opsmith_ir::Type) -> Value {
        const MAX_SUBGROUPS: u32 = 256;
        *self.scratch.entry(element).or_insert_with(|| {
            let ty = self.ir.pool.array(element, MAX_SUBGROUPS, None);
            self.ir.add_global(Global::new(ty, AddressSpace::Workgroup))
        })
    }

    fn decorations(&self, symbol: SymbolId) -> Vec<Annotation> {
        let list =
            self.source.symbol(symbol).attachment("spirv.Decorations").map_or(&[][..], |list| self.source.tuple(list));
        let operand = |node: &Metadata<'_>| match node.text() {
            Some(text) => Some(OpaqueOperand::Text(syntax::Name::Text(text).to_string())),
            None => node.integer().map(OpaqueOperand::Word),
        };
        let decoration = |node| {
            let (kind, operands) = self.source.tuple(node).split_first()?;
            let kind = kind.integer()?;
            let name = Decoration(kind).name().unwrap_or_default().to_owned();
            Some(Annotation { name, kind, operands: operands.iter().filter_map(operand).collect() })
        };
        list.iter().filter_map(decoration).collect()
    }

    /// Translates the initializer as if it stood in a function, and makes a constant of each instruction that takes.
    pub(super) fn finish_global(&mut self, symbol: SymbolId) -> Result<()> {
        let Some(initializer) = self.source.variable(symbol).and_then(|variable| variable.initializer) else {
            return Ok(());
        };
        let mut body = Body::new(self, Function::default());
        let value = body.exact(None, initializer)?;
        let function = body.function;
        let mut constants = FxHashMap::default();
        let constant = |constants: &FxHashMap<Value, Value>, value| constants.get(&value).copied().unwrap_or(value);
        for &inst in &function[Function::BODY].insts {
            let operands: Box<[_]> =
                function.operands(inst).iter().map(|operand| constant(&constants, *operand)).collect();
            let (op, attribute, result) = (function[inst].op, function[inst].attribute, function.result(inst));
            let folded = match op {
                opsmith_ir::Op::Construct => Constant::Composite(operands),
                _ => Constant::Expression { op, attribute, operands },
            };
            constants.insert(result, self.ir.pool.constant(function.type_of(&self.ir.pool, result), folded));
        }
        self.ir.globals[self.globals[&symbol]].initializer = Some(constant(&constants, value));
        Ok(())
    }
}

impl Body<'_, '_> {
    /// The address that `@name` stands for.
    pub(super) fn symbol(&mut self, symbol: SymbolId) -> Result<Item> {
        let module = self.cx.source;
        let name = &module.symbol(symbol).name;
        let found = module.symbol_behind(syntax::Value::Symbol(symbol));
        let Some((symbol, Definition::Variable(variable))) =
            found.map(|symbol| (symbol, &module.symbol(symbol).definition))
        else {
            return self.cx.refuse(format_args!("taking the address of `{name}`"));
        };
        if let Some(member) = self.constant_buffer_member(symbol)? {
            return Ok(Item::Value(member));
        }
        let global = self.cx.global(symbol, variable)?;
        Ok(Item::Value(self.cx.ir.address_of(global)))
    }
}
