//! Reads what stands outside function bodies.

use super::lexer::Kind;
use super::names;
use super::parser::{Named, Parser, Result, source_name};
use crate::{
    Annotation, Binding, Constant, Diagnostic, EntryPoint, Function, Global, Layout, Linkage, Member, Module, Opaque,
    OpaqueOperand, Parameter, Position, Signedness, Stage, Struct, Type,
};

impl Parser<'_> {
    pub(super) fn module(mut self) -> Result<Module> {
        self.expect(super::MAGIC)?;
        let position = self.peek().position;
        let version: u32 = self.number()?;
        if version != super::VERSION {
            let message = format!("this is version {version} of IR text, and only {} can be read", super::VERSION);
            return Err(Diagnostic::new(position, message));
        }
        self.declare_symbols()?;
        while self.peek().kind != Kind::End {
            self.declaration()?;
        }
        Ok(self.module)
    }

    /// Globals and functions may be used before they are defined.
    fn declare_symbols(&mut self) -> Result<()> {
        let start = self.next;
        while self.peek().kind != Kind::End {
            let keyword = self.take();
            let symbol = match keyword.text {
                "func" if keyword.starts_line => Named::Function(self.module.functions.push(Function::default())),
                "global" if keyword.starts_line => {
                    let global = Global::new(Type::VOID, self.space()?);
                    Named::Global(self.module.globals.push(global))
                }
                _ => continue,
            };
            let name = self.token(Kind::Name('@'), "a name such as `@main`")?;
            self.define(name, symbol)?;
        }
        self.next = start;
        Ok(())
    }

    fn version(&mut self) -> Result<crate::Version> {
        let Ok(version) = self.peek().text.parse() else { return self.expected("a version such as 1.8") };
        self.take();
        Ok(version)
    }

    fn declaration(&mut self) -> Result<()> {
        let keyword = self.take();
        match keyword.text {
            _ if !keyword.starts_line => {
                self.next -= 1;
                return self.expected("the end of the line");
            }
            "addressing" => self.module.pool.addressing = self.word(names::ADDRESSING)?,
            "capability" => self.number().map(|number| self.module.spirv.capabilities.push(number))?,
            "signed_spec" => self.number().map(|id| self.module.spirv.signed_constants.push(id))?,
            "extension" => self.string().map(|name| self.module.spirv.extensions.push(name))?,
            "memory_model" => self.module.spirv.memory_model = Some(self.number()?),
            "shader_model" => self.module.shader_model = Some(self.version()?),
            "validator_version" => self.module.validator_version = Some(self.version()?),
            "file" => self.string().map(|name| self.module.files.push(name))?,
            "opaque" => self.opaque()?,
            "struct" => self.structure()?,
            "const" => self.named_constant()?,
            "global" => self.global(keyword.position)?,
            "entry" => self.entry_point()?,
            "func" => self.function(keyword.position)?,
            _ => {
                self.next -= 1;
                return self.expected("a declaration such as `struct`, `const`, `global`, `entry` or `func`");
            }
        }
        Ok(())
    }

    fn signedness(&mut self) -> Signedness {
        if self.eat("signed") { Signedness::Signed } else { Signedness::Unsigned }
    }

    fn signed(&mut self, signedness: &mut Signedness) -> bool {
        self.eat("signed").then(|| *signedness = Signedness::Signed).is_some()
    }

    fn opaque_operands(&mut self) -> Result<Vec<OpaqueOperand>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list(")", |parser| {
            Ok(match parser.peek().kind {
                Kind::Number => OpaqueOperand::Word(parser.number()?),
                Kind::String => OpaqueOperand::Text(parser.string()?),
                _ if parser.eat("string") => OpaqueOperand::StringId(parser.string()?),
                _ if parser.eat("type") => OpaqueOperand::Type(parser.ty()?, parser.signedness()),
                _ if parser.eat("const") => OpaqueOperand::Constant(parser.constant(None)?, parser.signedness()),
                _ if parser.eat("callee") => OpaqueOperand::Function(parser.function_id()?),
                _ if parser.eat("value") => OpaqueOperand::Value(parser.signedness()),
                _ => return parser.expected("a word, a string, `string`, `type`, `const`, `callee` or `value`"),
            })
        })
    }

    fn annotation(&mut self, keyword: &str, annotations: &mut Vec<Annotation>) -> Result<bool> {
        let found = self.eat(keyword);
        if found {
            annotations.push(Annotation {
                name: self.string()?,
                kind: self.number()?,
                operands: self.opaque_operands()?,
            });
        }
        Ok(found)
    }

    fn layout(&mut self, layout: &mut Option<Layout>) -> Result<bool> {
        let found = self.eat("size");
        if found {
            let size = self.number()?;
            self.expect("align")?;
            *layout = Some(Layout { size, align: self.alignment()?.max(1) });
        }
        Ok(found)
    }

    pub(super) fn alignment(&mut self) -> Result<u32> {
        let position = self.peek().position;
        let align: u32 = self.number()?;
        if align.count_ones() > 1 {
            return Err(Diagnostic::new(position, format!("the alignment {align} is not a power of two")));
        }
        Ok(align)
    }

    fn linkage(&mut self, linkage: &mut Linkage) -> Result<bool> {
        *linkage = match () {
            () if self.eat("export") => Linkage::Export(self.string()?),
            () if self.eat("import") => Linkage::Import(self.string()?),
            () => return Ok(false),
        };
        Ok(true)
    }

    fn opaque(&mut self) -> Result<()> {
        let name = self.token(Kind::Name('!'), "a name such as `!image`")?;
        self.expect("=")?;
        let mut opaque = Opaque { name: self.string()?, opcode: self.number()?, ..Opaque::default() };
        opaque.operands = self.opaque_operands()?;
        loop {
            if self.eat("set") {
                opaque.set = Some(self.string()?);
            } else if self.eat("pointee") {
                opaque.pointee = Some(self.ty()?);
            } else if !(self.signed(&mut opaque.signedness)
                || self.switch(names::LACKED_EFFECTS, &mut opaque.effects, false)
                || self.layout(&mut opaque.layout)?
                || self.annotation("decorate", &mut opaque.decorations)?)
            {
                break;
            }
        }
        let id = self.module.pool.intern_opaque(opaque);
        self.define(name, Named::Opaque(id))
    }

    fn structure(&mut self) -> Result<()> {
        let name = self.token(Kind::Name('$'), "a name such as `$Light`")?;
        let mut declaration = Struct { name: source_name(name), is_block: self.eat("block"), ..Struct::default() };
        while self.layout(&mut declaration.layout)? || self.annotation("decorate", &mut declaration.decorations)? {}
        self.expect("{")?;
        declaration.members = self.list("}", Self::member)?;
        let ty = self.module.pool.declare_struct(declaration);
        self.define(name, Named::Struct(ty))
    }

    fn member(&mut self) -> Result<Member> {
        let mut member = Member::new(Type::VOID);
        if self.tokens.get(self.next + 1).is_some_and(|token| token.text == ":") {
            member.name = Some(if self.peek().kind == Kind::Word { self.take().text.into() } else { self.string()? });
            self.take();
        }
        member.ty = self.ty()?;
        loop {
            if self.eat("offset") {
                member.offset = Some(self.number()?);
            } else if !(self.signed(&mut member.signedness)
                || self.switch(names::QUALIFIERS, &mut member.qualifiers, true)
                || self.annotation("decorate", &mut member.decorations)?)
            {
                return Ok(member);
            }
        }
    }

    fn named_constant(&mut self) -> Result<()> {
        let name = self.token(Kind::Name('#'), "a name such as `#size`")?;
        self.expect(":")?;
        let ty = self.ty()?;
        self.expect("=")?;
        let value = if self.eat("spec") {
            let id = self.number()?;
            self.expect("default")?;
            let default = self.constant(Some(ty))?;
            let Some(default) = self.module.pool.bits(default) else {
                return Err(Diagnostic::new(name.position, "a specialization constant must be a scalar"));
            };
            self.module.pool.constant(ty, Constant::Spec { id, default })
        } else if let Some(op) = crate::Op::named(self.peek().text) {
            self.take();
            let outside = Function::default();
            let attribute = self.attribute(&outside, op)?;
            let operands = self.operands(&outside, op, attribute, Some(ty))?.into();
            self.module.pool.constant(ty, Constant::Expression { op, attribute, operands })
        } else {
            let opaque = (self.peek().kind == Kind::Name('!')).then(|| self.opaque_id()).transpose()?;
            match opaque {
                Some(id) => self.module.pool.constant(ty, Constant::Opaque(id)),
                None => self.constant(Some(ty))?,
            }
        };
        self.module.constant_names.extend(source_name(name).map(|name| (value, name)));
        self.define(name, Named::Value(value))
    }

    fn global(&mut self, position: Position) -> Result<()> {
        let mut global = Global::new(Type::VOID, self.space()?);
        global.name = source_name(self.peek());
        let id = self.global_id()?;
        self.expect(":")?;
        global.ty = self.ty()?;
        if self.eat("=") {
            let ty = self.module.pool.value_type(global.ty);
            global.initializer = Some(self.constant(Some(ty))?);
        }
        loop {
            if self.eat("set") {
                let set = self.number()?;
                self.expect("binding")?;
                global.binding = Some(Binding { set, binding: self.number()? });
            } else if self.eat("align") {
                global.align = self.alignment()?;
            } else if !(self.signed(&mut global.signedness)
                || self.switch(names::QUALIFIERS, &mut global.qualifiers, true)
                || self.linkage(&mut global.linkage)?
                || self.annotation("decorate", &mut global.decorations)?)
            {
                break;
            }
        }
        global.position = self.source_position(position)?;
        self.module.globals[id] = global;
        Ok(())
    }

    fn entry_point(&mut self) -> Result<()> {
        let is_numbered = self.peek().kind == Kind::Number;
        let stage = if is_numbered { Stage::Other(self.number()?) } else { self.word(names::STAGES)? };
        let name = self.string()?;
        let mut entry = EntryPoint::new(name, self.function_id()?, stage);
        loop {
            let position = self.peek().position;
            if self.eat("size") {
                self.expect("(")?;
                let size = self.list(")", |parser| parser.constant(None))?.try_into();
                let wrong = |_| Diagnostic::new(position, "a workgroup size has three components");
                entry.workgroup_size = Some(size.map_err(wrong)?);
            } else if self.eat("max_invocations") {
                entry.max_workgroup_invocations = Some(self.number()?);
            } else if let Some(denormals) = self.eat_word(names::DENORMALS) {
                entry.float_controls[self.word(names::FLOATS)?].denormals = denormals;
            } else if self.eat("round_to_zero") {
                entry.float_controls[self.word(names::FLOATS)?].round_to_zero = true;
            } else if self.eat("interface") {
                self.expect("(")?;
                entry.interface = self.list(")", Self::global_id)?;
            } else if !self.annotation("mode", &mut entry.modes)? {
                self.module.entry_points.push(entry);
                return Ok(());
            }
        }
    }

    fn function(&mut self, position: Position) -> Result<()> {
        let mut function = Function::default();
        function.name = source_name(self.peek());
        let id = self.function_id()?;
        self.expect("(")?;
        let details = self.list(")", |parser| {
            parser.parameter(&mut function, Function::BODY)?;
            parser.parameter_details()
        })?;
        if details.iter().any(|details| *details != Parameter::default()) {
            function.parameter_details = details;
        }
        let mut separator = "->";
        while self.eat(separator) {
            function.result_types.push(self.ty()?);
            separator = ",";
        }
        while self.linkage(&mut function.linkage)? || self.annotation("decorate", &mut function.decorations)? {}
        function.position = self.source_position(position)?;
        if self.peek().text == "{" || !matches!(function.linkage, Linkage::Import(_)) {
            self.region(&mut function, Function::BODY, 0)?;
        }
        self.forget_locals(0);
        self.module.functions[id] = function;
        Ok(())
    }

    fn parameter_details(&mut self) -> Result<Parameter> {
        let mut details = Parameter::default();
        loop {
            if self.eat("name") {
                details.name = Some(self.string()?);
            } else if self.eat("pointee") {
                details.pointee = Some(self.access()?);
            } else if self.eat("by_value") {
                details.by_value = true;
            } else if !self.switch(names::QUALIFIERS, &mut details.qualifiers, true) {
                return Ok(details);
            }
        }
    }
}
