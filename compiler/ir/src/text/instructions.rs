//! Reads regions and instructions.

use super::lexer::{Kind, Token};
use super::names;
use super::parser::{Named, Parser, Result, source_name};
use crate::{
    Access, AddressSpace, Attribute, AttributeKind, Builder, Builtin, Case, Diagnostic, FileId, Flags, Function,
    ImageOptions, Inst, MemoryKinds, Op, Position, Region, Slot, Sync, Type, Value,
};

/// What stands before an instruction's `=`.
type Results<'a> = Vec<(Token<'a>, Option<Type>)>;

impl<'a> Parser<'a> {
    pub(super) fn forget_locals(&mut self, keep: usize) {
        for name in self.locals.drain(keep..) {
            self.names.remove(name);
        }
    }

    fn define_value(&mut self, function: &mut Function, name: Token<'a>, value: Value) -> Result<()> {
        function.value_names.extend(source_name(name).map(|name| (value, name)));
        self.define(name, Named::Value(value))
    }

    fn typed_name(&mut self) -> Result<(Token<'a>, Option<Type>)> {
        let name = self.token(Kind::Name('%'), "a name such as `%x`")?;
        Ok((name, self.eat(":").then(|| self.ty()).transpose()?))
    }

    pub(super) fn parameter(&mut self, function: &mut Function, region: Region) -> Result<Type> {
        let (name, Some(ty)) = self.typed_name()? else { return self.expected("`:` and a type") };
        let value = function.add_parameter(region, ty);
        self.define_value(function, name, value).map(|()| ty)
    }

    /// Reads `{ … }`, and then forgets all but the first `outer` local names.
    pub(super) fn region(&mut self, function: &mut Function, region: Region, outer: usize) -> Result<()> {
        self.expect("{")?;
        while !self.eat("}") {
            let (inst, results) = self.instruction(function, region)?;
            if function[inst].op.is_structured() {
                self.nested(|parser| parser.construct(function, inst))?;
            }
            self.results(function, inst, results)?;
        }
        self.forget_locals(outer);
        Ok(())
    }

    /// Reads an instruction, or of a construct the part before its label.
    fn instruction(&mut self, function: &mut Function, region: Region) -> Result<(Inst, Results<'a>)> {
        let has_results = self.peek().kind == Kind::Name('%');
        let results = if has_results { self.list("=", Self::typed_name)? } else { Vec::new() };
        let word = self.token(Kind::Word, "an operation or `}`")?;
        let Some(op) = Op::named(word.text) else {
            return Err(Diagnostic::new(word.position, format!("there is no operation `{}`", word.text)));
        };
        // An array constant may come next, but only after a space.
        let is_flag = |token: &Token<'_>| Flags::ALL.iter().any(|row| row.1 == token.text);
        let has_flags = self.tokens.get(self.next + 1).is_some_and(is_flag) && self.eat("[");
        let flags = if has_flags { self.list("]", |parser| parser.word(Flags::ALL))? } else { Vec::new() };
        let inst = function.create(op, Attribute::None, &[], word.position);
        function[inst].flags = flags.into_iter().fold(Flags::NONE, |all, flag| all | flag);
        function[region].insts.push(inst);
        if !op.is_structured() {
            let attribute = self.attribute(function, op)?;
            let operands = self.operands(function, op, attribute, results.first().and_then(|result| result.1))?;
            function[inst].attribute = attribute;
            function.set_operands(inst, &operands);
            function[inst].position = self.source_position(word.position)?;
        }
        Ok((inst, results))
    }

    fn results(&mut self, function: &mut Function, inst: Inst, results: Results<'a>) -> Result<()> {
        for (place, (name, stated)) in results.into_iter().enumerate() {
            let Some(ty) = stated.or_else(|| self.implied_result(function, inst, place)) else {
                let message = format!("state the type of `{0}`, as in `{0}: i32`", name.text);
                return Err(Diagnostic::new(name.position, message));
            };
            let value = function.add_result(inst, ty);
            self.define_value(function, name, value)?;
        }
        Ok(())
    }

    fn implied_result(&mut self, function: &mut Function, inst: Inst, place: usize) -> Option<Type> {
        let (op, operands) = (function[inst].op, function.operands(inst).to_vec());
        let pool = &mut self.module.pool;
        let first = operands.first().map(|&first| function.type_of(pool, first));
        match (op, function[inst].attribute) {
            (Op::Load, Attribute::Access(access)) => Some(pool.value_type(access.ty)),
            (Op::Variable, _) => Some(pool.pointer(AddressSpace::Function)),
            (Op::Extract, Attribute::Index(index)) => pool.value_element(first?, index),
            (Op::ExtractDynamic, _) => Some(pool.component(first?)),
            (Op::Ballot, _) => Some(pool.vector(Type::I32, 4)),
            (Op::Chain | Op::PtrIndex | Op::PtrOffset | Op::Insert | Op::InsertDynamic | Op::Scale, _) => first,
            _ => match *op.info().results.get(place)? {
                Slot::Described => None,
                Slot::Whole(letter, _) if letter != 'B' && !op.info().operands.iter().any(|s| s.is_whole(letter)) => {
                    None
                }
                _ => Some(Builder::new(pool, function).result_type(op, &operands)),
            },
        }
    }

    fn construct(&mut self, function: &mut Function, inst: Inst) -> Result<()> {
        let (outer, op) = (self.locals.len(), function[inst].op);
        if self.peek().kind == Kind::Name('^') {
            let label = self.take();
            self.define(label, Named::Construct(inst))?;
        }
        let labelled = self.locals.len();
        let count = self.construct_head(function, inst)?;
        let regions = function.create_regions(count);
        function[inst].attribute = Attribute::Regions(regions);
        self.constructs.push(inst);
        for (place, region) in regions.iter().enumerate() {
            if self.region_head(function, inst, place)? {
                self.region(function, region, labelled)?;
            } else {
                let end = function.create(Op::Yield, Attribute::None, &[], function[inst].position);
                function[region].insts.push(end);
                // A missing continuing region hands its parameters on.
                for value in function.parameters(regions.at(0)).to_vec() {
                    let parameter = function.add_parameter(region, function.type_of(&self.module.pool, value));
                    function.add_operand(end, parameter);
                }
            }
        }
        self.constructs.pop();
        self.forget_locals(outer);
        if op == Op::Switch { self.expect("}") } else { Ok(()) }
    }

    /// Reads a construct's operands, and says how many regions it has.
    fn construct_head(&mut self, function: &mut Function, inst: Inst) -> Result<usize> {
        let op = function[inst].op;
        if op != Op::Loop {
            let operands = self.operands(function, op, Attribute::None, None)?;
            function.set_operands(inst, &operands);
        }
        function[inst].position = self.source_position(function[inst].position)?;
        if op != Op::Switch {
            return Ok(if op == Op::Block { 1 } else { 2 });
        }
        self.expect("{")?;
        let (mut depth, mut cases) = (0, 0);
        for token in &self.tokens[self.next..] {
            match token.text {
                "{" => depth += 1,
                "}" if depth == 0 => break,
                "}" => (depth, cases) = (depth - 1, cases + usize::from(depth == 1)),
                _ => {}
            }
        }
        Ok(cases)
    }

    /// Reads what stands before a region's `{`, and says whether the region is there.
    fn region_head(&mut self, function: &mut Function, inst: Inst, place: usize) -> Result<bool> {
        let region = function.regions(inst).at(place);
        match (function[inst].op, place) {
            (Op::If, 1) => return Ok(self.eat("else")),
            (Op::Loop, 1) if !self.eat("continuing") => return Ok(false),
            (Op::Switch, _) => function[region].case = self.case(function, inst)?,
            _ => {}
        }
        if self.eat("(") {
            self.list(")", |parser| {
                let ty = parser.parameter(function, region)?;
                if (function[inst].op, place) == (Op::Loop, 0) {
                    parser.expect("=")?;
                    function.add_operand(inst, parser.value(Some(ty))?);
                }
                Ok(())
            })?;
        }
        Ok(true)
    }

    fn case(&mut self, function: &Function, switch: Inst) -> Result<Case> {
        let ty = function.operands(switch).first().map(|&selector| function.type_of(&self.module.pool, selector));
        let mut case = Case::default();
        let mut separator = "case";
        while self.eat(separator) {
            let token = self.token(Kind::Number, "a number")?;
            let value = self.literal(token, ty)?;
            case.values.extend(self.module.pool.bits(value));
            separator = ",";
        }
        case.is_default = self.eat("default");
        if case == Case::default() && !matches!(self.peek().text, "{" | "(") {
            return self.expected("`case` or `default`");
        }
        Ok(case)
    }

    /// The operands on the rest of the line. A bare number takes its type from the others, where it can.
    pub(super) fn operands(
        &mut self,
        function: &Function,
        op: Op,
        attribute: Attribute,
        result: Option<Type>,
    ) -> Result<Vec<Value>> {
        let mut operands = Vec::new();
        let mut more = !self.peek().starts_line && !matches!(self.peek().text, "{" | "}" | "at");
        while more {
            operands.push(if self.at_number() { Err(self.take()) } else { Ok(self.value(None)?) });
            more = self.eat(",");
        }
        let slots = op.info().operands;
        let mut values = Vec::new();
        for (place, &operand) in operands.iter().enumerate() {
            let pool = &mut self.module.pool;
            let implied = match (slots.get(place), attribute) {
                (Some(&Slot::Whole(letter, _)), _) => {
                    let mut siblings = slots.iter().zip(&operands).filter(|(slot, _)| slot.is_whole(letter));
                    let sibling = siblings.find_map(|(_, operand)| operand.ok());
                    let result = result.filter(|_| op.info().results.iter().any(|slot| slot.is_whole(letter)));
                    sibling.map(|sibling| function.type_of(pool, sibling)).or(result)
                }
                (_, Attribute::Access(access)) if place == 1 && op != Op::CopyMemory => Some(access.ty),
                _ if op == Op::Construct => result.and_then(|ty| pool.value_element(ty, place as u32)),
                _ => None,
            };
            values.push(operand.or_else(|token| self.literal(token, implied))?);
        }
        Ok(values)
    }

    pub(super) fn access(&mut self) -> Result<Access> {
        Ok(Access { ty: self.ty()?, align: if self.eat("align") { self.alignment()? } else { 0 } })
    }

    fn sync(&mut self) -> Result<Sync> {
        let (scope, ordering) = (self.word(names::SCOPES)?, self.word(names::ORDERINGS)?);
        let mut memory = MemoryKinds::default();
        while self.switch(names::MEMORY_KINDS, &mut memory, true) {}
        Ok(Sync { scope, ordering, memory })
    }

    fn target(&mut self, function: &Function, op: Op) -> Result<Inst> {
        if self.peek().kind == Kind::Name('^') {
            return self.named("a label", |named| if let Named::Construct(inst) = named { Some(inst) } else { None });
        }
        let suits = |inst: &Inst| function[*inst].op == Op::Loop || (op == Op::Break && function[*inst].op != Op::If);
        let position = self.tokens[self.next - 1].position;
        let innermost = self.constructs.iter().copied().rfind(suits);
        innermost.ok_or_else(|| Diagnostic::new(position, format!("no construct encloses this `{op}`")))
    }

    pub(super) fn attribute(&mut self, function: &Function, op: Op) -> Result<Attribute> {
        let kind = op.info().attribute;
        match kind {
            AttributeKind::None | AttributeKind::Regions => return Ok(Attribute::None),
            AttributeKind::Target => return self.target(function, op).map(Attribute::Target),
            AttributeKind::Image if self.peek().text != "<" => return Ok(Attribute::Image(ImageOptions::NONE)),
            _ => self.expect("<")?,
        }
        let attribute = match kind {
            AttributeKind::Index => Attribute::Index(self.number()?),
            AttributeKind::Type => Attribute::Type(self.ty()?),
            AttributeKind::Element => Attribute::Element(self.ty()?, self.stride()?),
            AttributeKind::Access => Attribute::Access(self.access()?),
            AttributeKind::Sync => Attribute::Sync(self.sync()?),
            AttributeKind::Barrier => {
                let scope = self.word(names::SCOPES)?;
                self.expect(",")?;
                Attribute::Barrier(scope, self.sync()?)
            }
            AttributeKind::Builtin => {
                let builtin = Builtin::ALL.iter().find(|builtin| self.eat(builtin.name()));
                let Some(&builtin) = builtin else { return self.expected("a built-in value such as `global_id`") };
                Attribute::Builtin(builtin, if self.peek().kind == Kind::Number { self.number()? } else { 0 })
            }
            AttributeKind::Group => {
                let Some(combine) = Op::named(self.peek().text) else { return self.expected("an operation") };
                self.take();
                Attribute::Group(combine, if self.eat("cluster") { self.number()? } else { 0 })
            }
            AttributeKind::Image => {
                // In the order of their operands, so that the text cannot mislead.
                let stated = names::IMAGE_OPTIONS.iter().filter(|row| self.eat(row.1));
                Attribute::Image(stated.fold(ImageOptions::NONE, |all, row| all.with(row.0)))
            }
            AttributeKind::Callee => Attribute::Callee(self.function_id()?),
            _ => Attribute::Opaque(self.opaque_id()?),
        };
        self.expect(">")?;
        Ok(attribute)
    }

    /// Reads `at FILE:LINE:COLUMN`, or else gives `own`.
    pub(super) fn source_position(&mut self, own: Position) -> Result<Position> {
        if !self.eat("at") {
            return Ok(own);
        }
        let file: u16 = self.number()?;
        if usize::from(file) >= self.module.files.len() {
            return Err(Diagnostic::new(own, format!("no `file` line declares file {file}")));
        }
        self.expect(":")?;
        let line = self.number()?;
        self.expect(":")?;
        Ok(Position::Source { file: FileId(file), line, column: self.number()? })
    }
}
