//! A function's body.

use opsmith_ir::{Diagnostic, Flags, Op, Ordering, Scope};

use super::lexer::TokenKind;
use super::parser::Parser;
use super::{Atomic, Block, Cast, Inst, Kind, LocalId, Metadata, Operand, Parameter, Type, TypeId, Value};
use crate::Result;

/// What follows an instruction's operands.
#[derive(Default)]
struct Trailer {
    align: u32,
    space: u32,
    loop_hints: Option<u32>,
    is_nontemporal: bool,
}

impl<'a> Parser<'a> {
    /// The blocks up to the closing brace.
    pub(super) fn body(&mut self) -> Result<()> {
        loop {
            self.block()?;
            while self.eat_word("uselistorder") {
                self.skip_line();
            }
            if self.eat(b'}') {
                return self.resolve_labels();
            }
        }
    }

    fn block(&mut self) -> Result<()> {
        let label = (self.token.kind == TokenKind::Label).then(|| self.advance());
        self.define_local(label, true)?;
        let (start, mut phis) = (self.function.insts.len() as u32, 0);
        loop {
            // A debug record.
            while self.token.kind == TokenKind::Hash {
                self.advance();
                self.skip_parentheses()?;
            }
            let inst = self.instruction()?;
            let (kind, position) = (inst.kind, inst.position);
            self.function.insts.push(inst);
            let end = self.function.insts.len() as u32;
            match kind {
                Kind::Phi if start + phis + 1 == end && !self.function.blocks.is_empty() => phis += 1,
                Kind::Phi => return Err(Diagnostic::new(position, "a phi must start a block, and not the first one")),
                Kind::Branch { .. } | Kind::Switch | Kind::Return | Kind::Unreachable => {
                    self.function.blocks.push(Block { insts: start..end, phis });
                    return Ok(());
                }
                _ => {}
            }
        }
    }

    /// Checks that every name is defined, and turns those of labels into blocks.
    fn resolve_labels(&mut self) -> Result<()> {
        let locals = &self.function.locals;
        if let Some(local) = locals.iter().find(|local| local.block.is_none()) {
            return Err(Diagnostic::new(local.first_use, format!("`%{}` is not defined", local.name)));
        }
        for inst in &self.function.insts {
            let is_phi = matches!(inst.kind, Kind::Phi);
            if !is_phi && !matches!(inst.kind, Kind::Branch { .. } | Kind::Switch) {
                continue;
            }
            let operands = &mut self.module.operands[inst.operands.start as usize..inst.operands.end as usize];
            for operand in operands.iter_mut().filter(|operand| operand.ty == TypeId::LABEL) {
                let local = if let Value::Local(id) = operand.value { Some(locals[id as usize]) } else { None };
                operand.value = match local.filter(|local| local.is_label).and_then(|local| local.block) {
                    Some(0) if !is_phi => return Err(Diagnostic::new(inst.position, "a branch to the first block")),
                    Some(block) => Value::Block(block),
                    None => return Err(Diagnostic::new(inst.position, "a value is used as a label")),
                };
            }
            if is_phi {
                operands.as_chunks_mut::<2>().0.sort_by_key(|[_, label]| label.value.block());
            }
        }
        Ok(())
    }

    fn instruction(&mut self) -> Result<Inst<'a>> {
        let name = (self.token.kind == TokenKind::Local).then(|| self.advance());
        if name.is_some() {
            self.expect(b'=')?;
        }
        let (position, mut flags) = (self.token.position(), Flags::NONE);
        let (mut kind, mut ty) = match self.pure_operation(false, &mut flags)? {
            Some(parsed) => parsed,
            None => self.other_operation(&mut flags)?,
        };
        let trailer = self.trailer()?;
        match &mut kind {
            Kind::Load { align, .. } | Kind::Store { align, .. } => *align = trailer.align,
            Kind::Alloca { align, .. } => {
                *align = trailer.align;
                ty = self.module.types.intern(Type::Pointer(trailer.space));
            }
            Kind::Branch { hints } => *hints = trailer.loop_hints,
            _ => {}
        }
        if trailer.is_nontemporal {
            flags |= Flags::NONTEMPORAL;
        }
        let mut inst = self.finish(0, kind, ty, flags, position);
        if ty != TypeId::VOID {
            inst.result = Some(self.define_local(name, false)?);
        } else if name.is_some() {
            return Err(Diagnostic::new(position, "this instruction has no result to name"));
        }
        Ok(inst)
    }

    /// Takes a comma, unless the trailer starts with it.
    fn more_operands(&mut self) -> bool {
        self.at(b',') && {
            let next = self.lexer.clone().next();
            let ends = next.kind == TokenKind::Word && matches!(next.text, "align" | "addrspace");
            !ends && next.kind != TokenKind::Metadata && self.eat(b',')
        }
    }

    fn trailer(&mut self) -> Result<Trailer> {
        let mut trailer = Trailer::default();
        while self.eat(b',') {
            match self.word() {
                "align" => trailer.align = self.alignment()?,
                "addrspace" => trailer.space = self.address_space()?,
                _ => match (self.take(TokenKind::Metadata, "metadata or an alignment")?, self.metadata()?) {
                    ("llvm.loop", Metadata::Reference(node)) => trailer.loop_hints = Some(node),
                    ("nontemporal", _) => trailer.is_nontemporal = true,
                    _ => {}
                },
            }
        }
        Ok(trailer)
    }

    fn flags(&mut self, flags: &mut Flags) -> Result<()> {
        loop {
            *flags |= match self.word() {
                "nsw" => Flags::NO_SIGNED_WRAP,
                "nuw" => Flags::NO_UNSIGNED_WRAP,
                "nnan" => Flags::NO_NAN,
                "ninf" => Flags::NO_INF,
                "nsz" => Flags::NO_SIGNED_ZERO,
                "contract" => Flags::FUSE,
                "afn" => Flags::APPROXIMATE,
                "reassoc" => Flags::REASSOCIATE,
                "fast" => Flags::FLOAT,
                "volatile" => Flags::VOLATILE,
                "arcp" | "exact" | "disjoint" | "nneg" | "samesign" | "inbounds" | "nusw" | "weak" => Flags::NONE,
                "inrange" => {
                    self.advance();
                    self.skip_parentheses()?;
                    continue;
                }
                _ => return Ok(()),
            };
            self.advance();
        }
    }

    fn push_operands(&mut self, count: usize) -> Result<TypeId> {
        let first = self.push_operand()?;
        for _ in 1..count {
            self.expect(b',')?;
            self.push_operand()?;
        }
        Ok(first)
    }

    /// An operation that may also be a constant expression, if one comes next. There its operands are in parentheses,
    /// and each has a type.
    pub(super) fn pure_operation(
        &mut self,
        is_constant: bool,
        flags: &mut Flags,
    ) -> Result<Option<(Kind<'a>, TypeId)>> {
        let opcode = self.word();
        let Some(mut kind) = pure_kind(opcode) else { return Ok(None) };
        self.advance();
        self.flags(flags)?;
        let mut swapped = false;
        if let Kind::Compare(_) = kind {
            let Some(found) = predicate(opcode == "fcmp", self.word()) else { return self.expected("a comparison") };
            (kind, swapped) = found;
            self.advance();
        }
        if is_constant {
            self.expect(b'(')?;
        }
        let ty = match kind {
            Kind::Arithmetic(Op::Fneg) | Kind::Freeze => self.push_operand()?,
            Kind::Arithmetic(_) | Kind::Compare(_) | Kind::Ordered(_) | Kind::Always(_) => {
                let ty = self.push_operand()?;
                self.expect(b',')?;
                let second = if is_constant { self.ty()? } else { ty };
                self.push_value(second)?;
                if let ([.., left, right], true) = (&mut self.pending[..], swapped) {
                    std::mem::swap(left, right);
                }
                ty
            }
            Kind::Cast(_) => {
                self.push_operand()?;
                self.expect_word("to")?;
                self.ty()?
            }
            Kind::ExtractElement => self.push_operands(2)?,
            Kind::ExtractValue | Kind::InsertValue => {
                let ty = self.push_operands(if matches!(kind, Kind::InsertValue) { 2 } else { 1 })?;
                while self.more_operands() {
                    self.push_value(TypeId::I32)?;
                }
                ty
            }
            Kind::Address { .. } => {
                kind = Kind::Address { element: self.ty()? };
                self.expect(b',')?;
                let ty = self.push_operand()?;
                while self.more_operands() {
                    self.push_operand()?;
                }
                ty
            }
            _ => self.push_operands(3)?,
        };
        if is_constant {
            self.expect(b')')?;
        }
        Ok(Some((kind, ty)))
    }

    fn other_operation(&mut self, flags: &mut Flags) -> Result<(Kind<'a>, TypeId)> {
        let start = self.token;
        let opcode = self.take(TokenKind::Word, "an instruction")?;
        let is_atomic = self.eat_word("atomic");
        self.flags(flags)?;
        Ok(match opcode {
            "load" => {
                let ty = self.ty()?;
                self.expect(b',')?;
                self.push_operand()?;
                (Kind::Load { align: 0, atomic: is_atomic.then(|| self.atomic()).transpose()? }, ty)
            }
            "store" => {
                self.push_operands(2)?;
                self.pending.swap(0, 1);
                (Kind::Store { align: 0, atomic: is_atomic.then(|| self.atomic()).transpose()? }, TypeId::VOID)
            }
            "call" => self.call()?,
            "tail" | "musttail" | "notail" => {
                self.expect_word("call")?;
                self.flags(flags)?;
                self.call()?
            }
            "phi" => (Kind::Phi, self.phi()?),
            "br" => {
                if self.word() != "label" {
                    self.push_operand()?;
                    self.expect(b',')?;
                    self.push_label()?;
                    self.expect(b',')?;
                }
                self.push_label()?;
                (Kind::Branch { hints: None }, TypeId::VOID)
            }
            "switch" => {
                self.case()?;
                self.expect(b'[')?;
                while !self.eat(b']') {
                    self.case()?;
                }
                (Kind::Switch, TypeId::VOID)
            }
            "ret" => {
                if !self.eat_word("void") {
                    self.push_operand()?;
                }
                (Kind::Return, TypeId::VOID)
            }
            "unreachable" => (Kind::Unreachable, TypeId::VOID),
            "alloca" => {
                let element = self.ty()?;
                if self.more_operands() {
                    self.push_operand()?;
                }
                (Kind::Alloca { element, align: 0 }, element)
            }
            "cmpxchg" => {
                let ty = self.push_operands(3)?;
                let (success, failure) = (self.atomic()?, self.atomic()?.ordering);
                let ordering = match success.ordering {
                    Ordering::Release if failure == Ordering::Acquire => Ordering::AcquireRelease,
                    weaker if weaker == Ordering::Relaxed || failure == Ordering::Sequential => failure,
                    ordering => ordering,
                };
                (Kind::CompareExchange(Atomic { ordering, ..success }), ty)
            }
            "atomicrmw" => {
                let operation = self.take(TokenKind::Word, "an operation")?;
                let ty = self.push_operands(2)?;
                (Kind::Modify(operation, self.atomic()?), ty)
            }
            "fence" => (Kind::Fence(self.atomic()?), TypeId::VOID),
            "indirectbr" | "invoke" | "callbr" | "resume" | "landingpad" | "va_arg" | "catchswitch" | "cleanuppad" => {
                return Err(Diagnostic::new(start.position(), format!("the instruction `{opcode}` is not supported")));
            }
            _ => return Err(Diagnostic::new(start.position(), format!("unknown instruction `{opcode}`"))),
        })
    }

    fn push_label(&mut self) -> Result<()> {
        self.expect_word("label")?;
        self.push_value(TypeId::LABEL)
    }

    fn case(&mut self) -> Result<()> {
        self.push_number()?;
        self.expect(b',')?;
        self.push_label()
    }

    fn push_number(&mut self) -> Result<()> {
        if self.word() == "label" { self.expected("an integer") } else { self.push_operand().map(drop) }
    }

    fn phi(&mut self) -> Result<TypeId> {
        let ty = self.ty()?;
        loop {
            self.expect(b'[')?;
            self.push_value(ty)?;
            self.expect(b',')?;
            self.push_value(TypeId::LABEL)?;
            self.expect(b']')?;
            if !self.more_operands() {
                return Ok(ty);
            }
        }
    }

    fn atomic(&mut self) -> Result<Atomic> {
        let mut scope = Scope::System;
        if self.eat_word("syncscope") {
            self.expect(b'(')?;
            scope = match self.take(TokenKind::String, "a scope")?.trim_end_matches("-one-as") {
                "singlethread" | "work_item" => Scope::Invocation,
                "wavefront" | "subgroup" | "sub_group" => Scope::Subgroup,
                "workgroup" => Scope::Workgroup,
                "agent" | "device" | "cluster" => Scope::Device,
                _ => Scope::System,
            };
            self.expect(b')')?;
        }
        let ordering = match self.word() {
            "unordered" | "monotonic" => Ordering::Relaxed,
            "acquire" => Ordering::Acquire,
            "release" => Ordering::Release,
            "acq_rel" => Ordering::AcquireRelease,
            "seq_cst" => Ordering::Sequential,
            _ => return self.expected("a memory ordering"),
        };
        self.advance();
        Ok(Atomic { scope, ordering })
    }

    fn call(&mut self) -> Result<(Kind<'a>, TypeId)> {
        while !self.at_type() && self.token.kind == TokenKind::Word {
            self.parameter_attribute(&mut Default::default())?;
        }
        let ty = self.ty()?;
        let is_assembly = self.eat_word("asm");
        if is_assembly {
            while !self.at(b'(') && self.token.kind != TokenKind::End {
                self.advance();
            }
        } else {
            let callee = self.module.types.intern(Type::Pointer(0));
            self.push_value(callee)?;
        }
        self.expect(b'(')?;
        let mut align = u32::MAX;
        self.list(b')', |parser| parser.argument().map(|promised| align = align.min(promised)))?;
        while self.at_attribute() {
            if self.token.kind == TokenKind::Hash {
                self.advance();
            } else {
                self.attribute(&mut Default::default())?;
            }
        }
        let token = self.bundles()?;
        Ok((if is_assembly { Kind::Unsupported("inline assembly") } else { Kind::Call { token, align } }, ty))
    }

    /// Gives the alignment of a pointer, and no limit for anything else.
    fn argument(&mut self) -> Result<u32> {
        let mut argument = Parameter { ty: self.ty()?, ..Parameter::default() };
        while argument.ty != TypeId::METADATA && self.at_argument_attribute() {
            self.parameter_attribute(&mut argument)?;
        }
        self.push_value(argument.ty)?;
        Ok(if let Type::Pointer(_) = self.module.types[argument.ty] { argument.align.max(1) } else { u32::MAX })
    }

    fn at_argument_attribute(&self) -> bool {
        let word = self.word();
        let is_value = matches!(
            word,
            "true"
                | "false"
                | "null"
                | "none"
                | "undef"
                | "poison"
                | "zeroinitializer"
                | "splat"
                | "c"
                | "blockaddress"
        );
        let is_keyword = word.starts_with(|c: char| c.is_ascii_lowercase()) && !word.contains("0x");
        self.token.kind == TokenKind::String || is_keyword && !is_value && pure_kind(word).is_none()
    }

    /// Passes over operand bundles, and gives the convergence token among them.
    fn bundles(&mut self) -> Result<Option<LocalId>> {
        let mut token = None;
        if self.eat(b'[') {
            self.list(b']', |parser| {
                let name = parser.take(TokenKind::String, "the name of a bundle")?;
                parser.expect(b'(')?;
                parser.list(b')', |parser| {
                    if let (Operand { value: Value::Local(id), .. }, "convergencectrl") = (parser.operand()?, name) {
                        token = Some(id);
                    }
                    Ok(())
                })
            })?;
        }
        Ok(token)
    }
}

fn pure_kind<'a>(opcode: &str) -> Option<Kind<'a>> {
    let number = |op| Kind::Cast(Cast::Number(op));
    Some(match opcode {
        "add" => Kind::Arithmetic(Op::Iadd),
        "sub" => Kind::Arithmetic(Op::Isub),
        "mul" => Kind::Arithmetic(Op::Imul),
        "udiv" => Kind::Arithmetic(Op::Udiv),
        "sdiv" => Kind::Arithmetic(Op::Sdiv),
        "urem" => Kind::Arithmetic(Op::Urem),
        "srem" => Kind::Arithmetic(Op::Srem),
        "shl" => Kind::Arithmetic(Op::Shl),
        "lshr" => Kind::Arithmetic(Op::Lshr),
        "ashr" => Kind::Arithmetic(Op::Ashr),
        "and" => Kind::Arithmetic(Op::And),
        "or" => Kind::Arithmetic(Op::Or),
        "xor" => Kind::Arithmetic(Op::Xor),
        "fadd" => Kind::Arithmetic(Op::Fadd),
        "fsub" => Kind::Arithmetic(Op::Fsub),
        "fmul" => Kind::Arithmetic(Op::Fmul),
        "fdiv" => Kind::Arithmetic(Op::Fdiv),
        "frem" => Kind::Arithmetic(Op::Frem),
        "fneg" => Kind::Arithmetic(Op::Fneg),
        "icmp" | "fcmp" => Kind::Compare(Op::Ieq),
        "trunc" => number(Op::Narrow),
        "zext" => number(Op::Zext),
        "sext" => number(Op::Sext),
        "fptrunc" | "fpext" => number(Op::Fconvert),
        "fptoui" => number(Op::Ftou),
        "fptosi" => number(Op::Ftos),
        "uitofp" => number(Op::Utof),
        "sitofp" => number(Op::Stof),
        "bitcast" => Kind::Cast(Cast::Bits),
        "addrspacecast" => Kind::Cast(Cast::Space),
        "ptrtoint" | "ptrtoaddr" => Kind::Cast(Cast::PointerToInteger),
        "inttoptr" => Kind::Cast(Cast::IntegerToPointer),
        "select" => Kind::Select,
        "freeze" => Kind::Freeze,
        "extractelement" => Kind::ExtractElement,
        "insertelement" => Kind::InsertElement,
        "shufflevector" => Kind::Shuffle,
        "extractvalue" => Kind::ExtractValue,
        "insertvalue" => Kind::InsertValue,
        "getelementptr" => Kind::Address { element: TypeId::VOID },
        _ => return None,
    })
}

/// A comparison, and whether it takes its operands the other way round.
fn predicate<'a>(is_float: bool, word: &str) -> Option<(Kind<'a>, bool)> {
    let op = match (is_float, word) {
        (false, "eq") => Op::Ieq,
        (false, "ne") => Op::Ine,
        (false, "ult" | "ugt") => Op::Ult,
        (false, "ule" | "uge") => Op::Ule,
        (false, "slt" | "sgt") => Op::Slt,
        (false, "sle" | "sge") => Op::Sle,
        (true, "oeq") => Op::Foeq,
        (true, "one") => Op::Fone,
        (true, "olt" | "ogt") => Op::Folt,
        (true, "ole" | "oge") => Op::Fole,
        (true, "ueq") => Op::Fueq,
        (true, "une") => Op::Fune,
        (true, "ult" | "ugt") => Op::Fult,
        (true, "ule" | "uge") => Op::Fule,
        (true, "ord" | "uno") => return Some((Kind::Ordered(word == "ord"), false)),
        (true, "true" | "false") => return Some((Kind::Always(word == "true"), false)),
        _ => return None,
    };
    Some((Kind::Compare(op), word.contains('g')))
}

impl Inst<'_> {
    /// The convergence token that a call is tied to.
    pub(crate) fn token(&self) -> Option<LocalId> {
        if let Kind::Call { token, .. } = self.kind { token } else { None }
    }
}
