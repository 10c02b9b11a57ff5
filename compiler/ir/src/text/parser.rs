//! The parser's state, and how it reads types and constants.

use rustc_hash::FxHashMap;

use super::lexer::{Kind, Token, unquote};
use super::names::{self, Switches, Words};
use crate::{
    AddressSpace, Constant, Diagnostic, FunctionId, GlobalId, ImageType, Inst, MAX_NESTING, MatrixLayout, Module,
    OpaqueId, Signedness, Type, TypeData, Value,
};

pub(super) type Result<T> = std::result::Result<T, Diagnostic>;

/// What a name stands for.
#[derive(Debug, Clone, Copy)]
pub(super) enum Named {
    Value(Value),
    Struct(Type),
    Global(GlobalId),
    Function(FunctionId),
    Opaque(OpaqueId),
    Construct(Inst),
}

pub(super) struct Parser<'a> {
    pub tokens: Vec<Token<'a>>,
    pub next: usize,
    pub module: Module,
    /// By their spelling, sigil included.
    pub names: FxHashMap<&'a str, Named>,
    /// The names of the open regions, in order of definition.
    pub locals: Vec<&'a str>,
    /// The open constructs, outermost first.
    pub constructs: Vec<Inst>,
    depth: usize,
}

/// Tokens.
impl<'a> Parser<'a> {
    pub(super) fn new(tokens: Vec<Token<'a>>) -> Self {
        let (module, names, locals, constructs) = Default::default();
        Self { tokens, next: 0, module, names, locals, constructs, depth: 0 }
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    pub(super) fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        token
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        if found {
            self.next += 1;
        }
        found
    }

    pub(super) fn expected<T>(&self, what: &str) -> Result<T> {
        let token = self.peek();
        let found = if token.kind == Kind::End { "the end of the text".into() } else { format!("`{}`", token.text) };
        Err(Diagnostic::new(token.position, format!("expected {what}, found {found}")))
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub(super) fn token(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        if self.peek().kind == kind { Ok(self.take()) } else { self.expected(what) }
    }

    pub(super) fn eat_word<T: Copy>(&mut self, words: Words<T>) -> Option<T> {
        words.iter().find(|row| self.eat(row.1)).map(|row| row.0)
    }

    pub(super) fn word<T: Copy>(&mut self, words: Words<T>) -> Result<T> {
        self.eat_word(words).map_or_else(
            || self.expected(&format!("one of {}", words.iter().map(|row| row.1).collect::<Vec<_>>().join(", "))),
            Ok,
        )
    }

    /// Reads one of `switches`, and gives `state` to its field of `target`.
    pub(super) fn switch<T>(&mut self, switches: Switches<T>, target: &mut T, state: bool) -> bool {
        self.eat_word(switches).map(|field| *field(target) = state).is_some()
    }

    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        match unsigned(self.peek().text).and_then(|number| number.try_into().ok()) {
            Some(number) => Ok((self.take(), number).1),
            None => self.expected(&format!("a whole number of at most {} bits", 8 * size_of::<T>())),
        }
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let token = self.token(Kind::String, "a string")?;
        unquote(token.text).ok_or_else(|| Diagnostic::new(token.position, "the string has an unknown escape"))
    }

    /// Items between commas, up to and with `close`.
    pub(super) fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && self.peek().text != close {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        Ok(items)
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_NESTING {
            return Err(Diagnostic::new(self.peek().position, format!("nesting is deeper than {MAX_NESTING} levels")));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

/// Names.
impl<'a> Parser<'a> {
    pub(super) fn define(&mut self, name: Token<'a>, named: Named) -> Result<()> {
        if self.names.insert(name.text, named).is_some() {
            return Err(Diagnostic::new(name.position, format!("`{}` is defined twice", name.text)));
        }
        if matches!(name.kind, Kind::Name('%' | '^')) {
            self.locals.push(name.text);
        }
        Ok(())
    }

    /// Reads a name that `pick` accepts.
    pub(super) fn named<T>(&mut self, what: &str, pick: impl FnOnce(Named) -> Option<T>) -> Result<T> {
        let token = self.peek();
        let named = self.names.get(token.text).copied();
        if named.is_none() && matches!(token.kind, Kind::Name(_)) {
            return Err(Diagnostic::new(token.position, format!("`{}` is not defined here", token.text)));
        }
        match named.and_then(pick) {
            Some(found) => Ok((self.take(), found).1),
            None => self.expected(what),
        }
    }

    pub(super) fn function_id(&mut self) -> Result<FunctionId> {
        self.named("a function", |named| if let Named::Function(id) = named { Some(id) } else { None })
    }

    pub(super) fn global_id(&mut self) -> Result<GlobalId> {
        self.named("a global", |named| if let Named::Global(id) = named { Some(id) } else { None })
    }

    pub(super) fn opaque_id(&mut self) -> Result<OpaqueId> {
        self.named("an opaque declaration", |named| if let Named::Opaque(id) = named { Some(id) } else { None })
    }
}

/// The source's name in a spelling such as `%x.2`. A bare number stands for none.
pub(super) fn source_name(token: Token<'_>) -> Option<String> {
    let name = &token.text[1..];
    match name.rfind('"') {
        Some(end) => unquote(&name[..=end]),
        None => name.split('.').next().filter(|name| !name.starts_with(|c: char| c.is_ascii_digit())).map(Into::into),
    }
}

fn unsigned(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// A scalar such as `f32`, or a vector such as `f32x4`.
fn simple_type(word: &str) -> Option<(Type, u8)> {
    let (scalar, len) = word.split_once('x').unwrap_or((word, "1"));
    Some((names::SCALARS.iter().find(|row| row.1 == scalar)?.0, len.parse().ok().filter(|&len| len > 0)?))
}

/// Types and constants.
impl<'a> Parser<'a> {
    pub(super) fn space(&mut self) -> Result<AddressSpace> {
        if self.peek().kind == Kind::Number { self.number().map(AddressSpace::Other) } else { self.word(names::SPACES) }
    }

    fn at_type(&self) -> bool {
        let token = self.peek();
        matches!(token.kind, Kind::Name('$' | '!'))
            || matches!(
                token.text,
                "[" | "ptr" | "matrix" | "column" | "vector" | "image" | "sampler" | "sampled_image"
            )
            || simple_type(token.text).is_some()
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        let token = self.peek();
        if let Some((scalar, len)) = simple_type(token.text) {
            self.take();
            return Ok(self.module.pool.vector(scalar, len));
        }
        let data = match token.kind {
            Kind::Name('$') => {
                return self.named("a struct", |named| if let Named::Struct(ty) = named { Some(ty) } else { None });
            }
            Kind::Name('!') => TypeData::Opaque(self.opaque_id()?),
            _ if self.eat("[") => self.nested(Self::array)?,
            _ if self.eat("sampler") => TypeData::Sampler,
            _ if self.eat("image") => TypeData::Image(self.image()?),
            _ if self.eat("sampled_image") => TypeData::SampledImage(self.image()?),
            _ if self.at_type() => self.nested(Self::bracketed_type)?,
            _ => return self.expected("a type"),
        };
        Ok(self.module.pool.intern(data))
    }

    fn image(&mut self) -> Result<ImageType> {
        self.expect("<")?;
        let (dim, texel) = (self.word(names::DIMS)?, self.word(names::SCALARS)?);
        let signedness = if self.eat("signed") { Signedness::Signed } else { Signedness::Unsigned };
        let (is_arrayed, is_multisampled, is_storage, depth, format) = Default::default();
        let mut image = ImageType { texel, signedness, dim, is_arrayed, is_multisampled, is_storage, depth, format };
        while self.switch(names::IMAGE_TRAITS, &mut image, true) {}
        image.depth = self.eat_word(names::DEPTHS).unwrap_or(Some(false));
        image.format = if self.eat("format") { self.number()? } else { 0 };
        self.expect(">").map(|()| image)
    }

    fn array(&mut self) -> Result<TypeData> {
        let element = self.ty()?;
        let len = self.eat(";").then(|| self.value(None)).transpose()?;
        if len.is_some_and(|len| !len.is_constant()) {
            return Err(Diagnostic::new(self.peek().position, "an array's length must be a constant"));
        }
        let stride = self.eat(",").then(|| self.stride()).transpose()?;
        self.expect("]")?;
        Ok(TypeData::Array { element, len, stride })
    }

    pub(super) fn stride(&mut self) -> Result<u32> {
        self.expect("stride")?;
        self.number()
    }

    fn bracketed_type(&mut self) -> Result<TypeData> {
        let keyword = self.take().text;
        self.expect("<")?;
        let data = if keyword == "ptr" {
            TypeData::Pointer(self.space()?)
        } else {
            let inner = self.ty()?;
            self.expect(",")?;
            match keyword {
                "vector" => TypeData::Vector { element: inner, len: self.number()? },
                "column" => TypeData::Column { vector: inner, stride: self.stride()? },
                _ => {
                    let columns = self.number()?;
                    let stride = self.eat(",").then(|| self.stride()).transpose()?;
                    let layout = stride.map(|stride| MatrixLayout { stride, row_major: self.eat("row_major") });
                    TypeData::Matrix { column: inner, columns, layout }
                }
            }
        };
        self.expect(">")?;
        Ok(data)
    }

    pub(super) fn at_number(&self) -> bool {
        self.peek().kind == Kind::Number || matches!(self.peek().text, "inf" | "nan")
    }

    /// A value or a constant. One that states no type has the `implied` one.
    pub(super) fn value(&mut self, implied: Option<Type>) -> Result<Value> {
        let ty = if self.at_type() { Some(self.ty()?) } else { implied };
        let token = self.peek();
        match (token.kind, ty) {
            (Kind::Name('%' | '#'), _) => {
                self.named("a value", |named| if let Named::Value(value) = named { Some(value) } else { None })
            }
            (Kind::Name('@'), _) => self.global_id().map(|id| self.module.address_of(id)),
            _ if self.at_number() => (self.take(), self.literal(token, ty)).1,
            _ if self.eat("true") || self.eat("false") => {
                let ty = ty.filter(|&ty| self.module.pool.component(ty) == Type::BOOL).unwrap_or(Type::BOOL);
                Ok(self.module.pool.scalar(ty, (token.text == "true").into()))
            }
            (_, Some(ty)) if self.eat("zero") => Ok(self.module.pool.zero(ty)),
            (_, Some(ty)) if self.eat("undefined") => Ok(self.module.pool.undefined(ty)),
            (Kind::Name('!'), Some(ty)) => {
                self.opaque_id().map(|id| self.module.pool.constant(ty, Constant::Opaque(id)))
            }
            (_, Some(ty)) if self.eat("(") => self.nested(|parser| parser.composite(ty)),
            _ => self.expected("a value"),
        }
    }

    pub(super) fn constant(&mut self, implied: Option<Type>) -> Result<Value> {
        let position = self.peek().position;
        let value = self.value(implied)?;
        if value.is_constant() { Ok(value) } else { Err(Diagnostic::new(position, "expected a constant")) }
    }

    fn composite(&mut self, ty: Type) -> Result<Value> {
        let mut places = 0..;
        let elements = self.list(")", |parser| {
            let element = places.next().and_then(|place| parser.module.pool.value_element(ty, place));
            parser.constant(element)
        })?;
        Ok(self.module.pool.composite(ty, &elements))
    }

    /// The constant that a number spells. Without a type it is an `i32` or an `f32`.
    pub(super) fn literal(&mut self, token: Token<'a>, ty: Option<Type>) -> Result<Value> {
        let (is_negative, digits) = token.text.strip_prefix('-').map_or((false, token.text), |digits| (true, digits));
        let whole = unsigned(digits);
        let is_whole = whole.is_some() || digits.bytes().all(|byte| byte.is_ascii_digit());
        let ty = ty.unwrap_or(if is_whole { Type::I32 } else { Type::F32 });
        let scalar = self.module.pool.component(ty);
        let bits = if scalar.is_float() && !digits.starts_with("0x") {
            // Through f64, an f32 would be rounded twice.
            let single = token.text.parse::<f32>().ok().filter(|_| scalar == Type::F32).map(f64::from);
            single.or_else(|| token.text.parse().ok()).map(|number| scalar.encode_float(number))
        } else if is_negative {
            whole.filter(|&whole| scalar.is_int() && whole <= scalar.mask() / 2 + 1).map(u64::wrapping_neg)
        } else {
            whole.filter(|&whole| scalar.is_scalar() && whole <= scalar.mask())
        };
        let Some(bits) = bits else {
            let name = super::type_name(&self.module.pool, ty);
            return Err(Diagnostic::new(token.position, format!("`{}` is not a value of type {name}", token.text)));
        };
        Ok(self.module.pool.scalar(ty, bits))
    }
}
