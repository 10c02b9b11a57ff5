//! Calls: of the library, of the module's own functions, and of imports.

use opsmith_ir::{
    Access, Attribute, Constant, Flags, Function, FunctionId, Linkage, Op, Parameter, Qualifiers, Type, Value,
};
use opsmith_library::{self as library, Special};
use smallvec::SmallVec;

use super::body::{Frame, Values, Walk};
use super::packets::Packet;
use super::{Body, Context, Item};
use crate::Result;
use crate::syntax::{self, Inst, Kind, Operand, SymbolId, TypeId};

/// The most instructions that inlining may add to a shader.
const MAX_INLINED: usize = 1 << 21;

impl<'a> Context<'a> {
    /// The IR's function for one that is called or exported. Its body comes later.
    pub(super) fn function(&mut self, symbol: SymbolId, source: &syntax::Function<'_>) -> Result<FunctionId> {
        if let Some(&id) = self.functions.get(&symbol) {
            return Ok(id);
        }
        let mut function = self.signature(symbol, source, false)?;
        if source.blocks.is_empty() {
            function.linkage = Linkage::Import(self.source.symbol(symbol).name.to_string());
        } else {
            self.unfinished.push(symbol);
        }
        let id = self.ir.functions.push(function);
        self.functions.insert(symbol, id);
        Ok(id)
    }

    /// A function with parameters and no instructions.
    pub(super) fn signature(
        &mut self,
        symbol: SymbolId,
        source: &syntax::Function<'_>,
        is_kernel: bool,
    ) -> Result<Function> {
        let symbol = self.source.symbol(symbol);
        if source.is_variadic {
            return self.refuse(format_args!("the variadic function `{}`", symbol.name));
        }
        let mut function = Function::default();
        (function.name, function.position) = (Some(symbol.name.to_string()), symbol.position);
        function.result_types.extend(Some(self.ty(source.result)?).filter(|ty| *ty != Type::VOID));
        let names = symbol.attachment("kernel_arg_name").map_or(&[][..], |names| self.source.tuple(names));
        for (index, parameter) in source.parameters.iter().enumerate() {
            let mut details = Parameter::default();
            let name = names.get(index).and_then(syntax::Metadata::text).or(parameter.name.as_deref());
            details.name = name.map(str::to_owned);
            let (restrict, read_only, write_only) = (parameter.no_alias, parameter.read_only, parameter.write_only);
            details.qualifiers = Qualifiers { restrict, read_only, write_only, ..Qualifiers::default() };
            if let Some(pointee) = parameter.by_value.or(parameter.returns) {
                let info = self.info(pointee)?;
                details.pointee = Some(Access { ty: info.ir, align: parameter.align.max(info.align) });
            }
            details.by_value = is_kernel && parameter.by_value.is_some();
            let ty = self.ty(parameter.ty)?;
            let ty = match self.ir.pool.space(ty) {
                Some(_) if details.by_value => self.ir.pool.pointer(opsmith_ir::AddressSpace::Function),
                // The host can point to nothing else.
                Some(opsmith_ir::AddressSpace::Generic) if is_kernel => {
                    self.ir.pool.pointer(opsmith_ir::AddressSpace::Global)
                }
                _ => ty,
            };
            function.add_parameter(Function::BODY, ty);
            function.parameter_details.push(details);
        }
        Ok(function)
    }

    pub(super) fn finish_function(&mut self, symbol: SymbolId) -> Result<()> {
        let id = self.functions[&symbol];
        self.ir.functions[id] = self.fill(symbol, self.ir.functions[id].clone())?;
        Ok(())
    }

    /// Gives a signature the body of `symbol`.
    pub(super) fn fill(&mut self, symbol: SymbolId, signature: Function) -> Result<Function> {
        let Some(source) = self.source.function(symbol) else { return Ok(signature) };
        let outline = self.outline(symbol, source);
        let walk = Walk { source, outline: &outline };
        let mut body = Body::new(self, signature);
        body.frame = Frame::new(walk);
        for (local, parameter) in (0..).zip(Values::from_slice(body.function.parameters(Function::BODY))) {
            body.define(local, Item::Value(parameter));
        }
        body.blocks(walk)?;
        Ok(body.function)
    }

    /// Refuses a cycle of calls that `root` reaches. `states` says which functions are on the path, and which are done.
    pub(super) fn refuse_recursion(&mut self, root: SymbolId, states: &mut [Option<bool>]) -> Result<()> {
        let module = self.source;
        let calls = |symbol| {
            let insts = module.function(symbol).map_or(&[][..], |function| &function.insts).iter();
            let calls = insts.filter(|inst| matches!(inst.kind, Kind::Call { .. }));
            calls.filter_map(|inst| Some((module.symbol_behind(module.operands(inst)[0].value)?, inst.position)))
        };
        let mut path = Vec::from_iter(states[root as usize].is_none().then(|| (root, calls(root))));
        while let Some((caller, rest)) = path.last_mut() {
            states[*caller as usize] = Some(true);
            match rest.next().map(|(callee, position)| (callee, position, states[callee as usize])) {
                Some((callee, position, Some(true))) => {
                    self.position = position;
                    return self.refuse(format_args!("recursion, here through `{}`,", module.symbol(callee).name));
                }
                Some((callee, _, None)) => path.push((callee, calls(callee))),
                Some(_) => {}
                None => {
                    states[*caller as usize] = Some(false);
                    path.pop();
                }
            }
        }
        Ok(())
    }
}

impl<'a> Body<'_, 'a> {
    pub(super) fn call(&mut self, walk: Option<Walk<'_, 'a>>, inst: &Inst<'a>, align: u32) -> Result<Option<Item>> {
        let module = self.cx.source;
        let (callee, arguments) = (module.operands(inst)[0].value, &module.operands(inst)[1..]);
        let callee = module.symbol_behind(callee).and_then(|symbol| Some((symbol, module.function(symbol)?)));
        let Some((symbol, source)) = callee else { return self.cx.refuse("an indirect call") };
        let name = &module.symbol(symbol).name;
        let look_up = || source.blocks.is_empty().then(|| library::Function::from_symbol(name))?;
        if let Some(function) = *self.cx.library.entry(symbol).or_insert_with(look_up) {
            return self.call_library(walk, inst, name, function, align);
        }
        if name.starts_with("llvm.") {
            return self.cx.refuse(format_args!("the intrinsic `{name}`"));
        }
        // The entry point calls these itself, in their order, wherever clang has put the calls.
        if self.cx.structors.contains(&symbol) {
            return Ok(None);
        }
        let is_like = |(argument, parameter): (&Operand, &syntax::Parameter<'_>)| argument.ty == parameter.ty;
        let fits = arguments.len() == source.parameters.len() && arguments.iter().zip(&source.parameters).all(is_like);
        if !source.is_variadic && (!fits || inst.ty != source.result) {
            return Err(self.cx.error(format_args!("this call does not match the declaration of `{name}`")));
        }
        let mut items = SmallVec::<[Item; 4]>::new();
        for (argument, parameter) in arguments.iter().zip(&source.parameters) {
            let item = self.item(walk, *argument)?;
            items.push(parameter.by_value.map_or(Ok(item), |ty| self.private_copy(item, ty, parameter.align))?);
        }
        if self.cx.is_shader && !source.blocks.is_empty() {
            return self.inline(symbol, source, &items);
        }
        let id = self.cx.function(symbol, source)?;
        let mut values = self.values(&items)?;
        for (value, argument) in values.iter_mut().zip(arguments) {
            let ty = self.cx.ty(argument.ty)?;
            *value = self.coerce(*value, ty)?;
        }
        let (ty, call) = (self.cx.ty(inst.ty)?, self.build().inst(Op::Call, Attribute::Callee(id), &values));
        Ok((ty != Type::VOID).then(|| Item::Value(self.function.add_result(call, ty))))
    }

    /// What a `byval` argument passes.
    fn private_copy(&mut self, pointer: Item, ty: TypeId, align: u32) -> Result<Item> {
        let (info, from) = (self.cx.info(ty)?, self.plain(pointer)?);
        let (copy, size) = (self.allocate(ty, align, None)?, self.cx.ir.pool.i32(info.size));
        self.copy_memory([copy, from, size], if align == 0 { info.align } else { align })?;
        Ok(Item::Value(copy))
    }

    pub(super) fn inline(
        &mut self,
        symbol: SymbolId,
        source: &'a syntax::Function<'a>,
        arguments: &[Item],
    ) -> Result<Option<Item>> {
        self.inlined += source.insts.len();
        if self.inlined > MAX_INLINED {
            return Err(self
                .cx
                .error(format_args!("inlining makes this shader longer than {MAX_INLINED} instructions")));
        }
        let (outline, position) = (self.cx.outline(symbol, source), self.cx.position);
        let walk = Walk { source, outline: &outline };
        let caller = std::mem::replace(&mut self.frame, Frame::new(walk));
        (0..).zip(arguments).for_each(|(local, item)| self.define(local, *item));
        let result = match source.insts(0).split_last() {
            // With no region around it, the result may be any item.
            Some((last @ Inst { kind: Kind::Return, .. }, insts)) => {
                self.descend()?;
                insts.iter().try_for_each(|inst| self.instruction(walk, inst))?;
                self.depth -= 1;
                self.cx.source.operands(last).first().map(|result| self.item(Some(walk), *result)).transpose()?
            }
            _ => {
                let result = Some(self.cx.ty(source.result)?).filter(|ty| *ty != Type::VOID);
                let block = self.construct(Op::Block, &[], 1, result.as_slice());
                self.frame.exit = Some(block);
                self.enter(block, 0)?;
                self.blocks(walk)?;
                self.close();
                result.map(|_| Item::Value(self.function.result(self.scopes.inst(block))))
            }
        };
        (self.frame, self.cx.position) = (caller, position);
        Ok(result)
    }

    fn call_library(
        &mut self,
        walk: Option<Walk<'_, 'a>>,
        inst: &Inst<'a>,
        name: &str,
        function: library::Function,
        align: u32,
    ) -> Result<Option<Item>> {
        let arguments = &self.cx.source.operands(inst)[1..];
        match (function.special(), arguments) {
            (Some(Special::Nothing), _) if inst.ty == TypeId::VOID || inst.ty == TypeId::TOKEN => return Ok(None),
            (Some(Special::Nothing), _) => {
                return self.item(None, Operand { ty: inst.ty, value: syntax::Value::Undefined }).map(Some);
            }
            (Some(Special::Identity), [first, ..]) => return self.item(walk, *first).map(Some),
            (Some(Special::DispatchPacket), _) => return Ok(Some(Item::Packet(Packet::DISPATCH))),
            (Some(Special::ImplicitArguments), _) => {
                return Ok(Some(Item::Packet(Packet::implicit_arguments(self.cx.source))));
            }
            (Some(special), _) => return self.call_special(walk, inst, name, special, align),
            (None, _) => {}
        }
        let mut values = Values::new();
        for argument in arguments {
            let mut value = self.item_value(walk, *argument)?;
            match (self.cx.odd_width(argument.ty), function.widen()) {
                (Some(bits @ ..64), Some(widen)) if argument.ty == arguments[0].ty => {
                    value = self.widen(value, bits, widen)
                }
                (Some(2..), _) => return self.cx.refuse(format_args!("`{name}`, with integers of this width,")),
                _ => {}
            }
            values.push(value);
        }
        let mut result = self.cx.ty(inst.ty)?;
        if function.needs_scratch() {
            values.push(self.cx.scratch(result));
        }
        let odd = self.cx.odd_width(inst.ty).filter(|bits| *bits > 1 || function.widen().is_some());
        match (odd, values.first()) {
            (Some(64..), _) => return self.cx.refuse(format_args!("`{name}`, with a result of over 64 bits,")),
            (Some(_), Some(first)) if arguments[0].ty == inst.ty => result = self.type_of(*first),
            (Some(_), _) if function.widen().is_none() => {
                return self.cx.refuse(format_args!("`{name}`, with a result of this width,"));
            }
            _ => {}
        }
        let flags = if self.cx.is_shader { inst.flags | Flags::APPROXIMATE } else { inst.flags };
        let emitted = function.emit(&mut opsmith_ir::Builder { flags, ..self.build() }, &values, result);
        let value = emitted.map_err(|cause| self.cx.error(format_args!("`{name}` {cause}")))?;
        Ok(value.map(|value| Item::Value(odd.map_or(value, |bits| self.keep_low(value, bits)))))
    }

    fn call_special(
        &mut self,
        walk: Option<Walk<'_, 'a>>,
        inst: &Inst<'a>,
        name: &str,
        special: Special,
        align: u32,
    ) -> Result<Option<Item>> {
        let arguments = &self.cx.source.operands(inst)[1..];
        let values = arguments.iter().map(|argument| self.item_value(walk, *argument)).collect::<Result<Values>>()?;
        let align = if align == u32::MAX { 1 } else { align };
        let element_size = library::Function::pointee_size(name);
        match (special, &values[..], element_size) {
            (Special::CopyMemory, &[to, from, size, _], _) => self.copy_memory([to, from, size], align)?,
            (Special::MoveMemory, &[to, from, size, _], _) => self.move_memory([to, from, size], align)?,
            (Special::FillMemory, &[to, byte, size, _], _) => self.fill_memory([to, byte, size], align),
            (
                Special::GroupCopy | Special::StridedGroupCopy,
                &[to, from, count, ref stride @ .., event],
                Some(size),
            ) => {
                self.group_copy([to, from, count], stride.first().copied(), size);
                return Ok(Some(Item::Value(event)));
            }
            (Special::SpecializationConstant, &[id, default], _) => return self.specialization_constant(id, default),
            _ => return self.call_hlsl(name, special, inst.ty, arguments, &values),
        }
        Ok(None)
    }

    fn specialization_constant(&mut self, id: Value, default: Value) -> Result<Option<Item>> {
        let (ty, pool) = (self.type_of(default), &mut self.cx.ir.pool);
        let (Some(id), Some(default)) = (pool.bits(id), pool.bits(default)) else {
            return Err(self.cx.error("a specialization constant needs an id and a default that are constants"));
        };
        Ok(Some(Item::Value(pool.constant(ty, Constant::Spec { id: id as u32, default }))))
    }
}
