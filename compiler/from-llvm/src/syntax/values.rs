//! Operands: names, literals, aggregates and constant expressions.

use opsmith_ir::{Diagnostic, Flags, Position};

use super::lexer::{Token, TokenKind};
use super::parser::Parser;
use super::{BlockId, Inst, Kind, Local, LocalId, Name, Operand, Type, TypeId, Value};
use crate::Result;

impl<'a> Parser<'a> {
    /// A type and a value.
    pub(super) fn operand(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// Adds a type and a value to the pending operands, and gives the type.
    pub(super) fn push_operand(&mut self) -> Result<TypeId> {
        let ty = self.ty()?;
        self.push_value(ty)?;
        Ok(ty)
    }

    pub(super) fn push_value(&mut self, ty: TypeId) -> Result<()> {
        let operand = self.value(ty)?;
        self.pending.push(operand);
        Ok(())
    }

    /// Makes an instruction of the operands that are pending from `mark` on.
    pub(super) fn finish(
        &mut self,
        mark: usize,
        kind: Kind<'a>,
        ty: TypeId,
        flags: Flags,
        position: Position,
    ) -> Inst<'a> {
        let start = self.module.operands.len() as u32;
        self.module.operands.extend_from_slice(&self.pending[mark..]);
        self.pending.truncate(mark);
        Inst { kind, result: None, ty, flags, operands: start..self.module.operands.len() as u32, position }
    }

    pub(super) fn value(&mut self, ty: TypeId) -> Result<Operand> {
        let token = self.token;
        let value = match token.kind {
            _ if ty == TypeId::METADATA => return self.metadata().map(|_| Operand { ty, value: Value::Undefined }),
            TokenKind::Local => Value::Local(self.local(name_of(&token), token.position())),
            TokenKind::Global => Value::Symbol(self.symbol(token)),
            _ => match self.literal(ty) {
                Some(value) => value,
                None => return self.nested(|parser| parser.expression(ty)).map(|value| Operand { ty, value }),
            },
        };
        self.advance();
        Ok(Operand { ty, value })
    }

    fn literal(&self, ty: TypeId) -> Option<Value> {
        Some(match (self.word(), &self.module.types[ty]) {
            ("zeroinitializer" | "null" | "none", _) => Value::Zero,
            ("undef" | "poison", _) => Value::Undefined,
            ("true", Type::Int(1)) => Value::Bits(1),
            ("false", Type::Int(1)) => Value::Bits(0),
            (word, Type::Int(..=64)) => Value::Bits(integer(word)? as u64),
            (word, Type::Float(bits)) => Value::Bits(float(word, opsmith_ir::Type::float(*bits)?)?),
            // These types are refused where they are used.
            (word, Type::Int(129..) | Type::Other(_)) if word.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
                Value::Undefined
            }
            _ => return None,
        })
    }

    fn expression(&mut self, ty: TypeId) -> Result<Value> {
        let (mark, position) = (self.pending.len(), self.token.position());
        let elements = |parser: &mut Self, close| parser.list(close, |parser| parser.push_operand().map(drop));
        let mut flags = Flags::NONE;
        let kind = if self.eat(b'[') {
            elements(self, b']').map(|()| Kind::Aggregate)?
        } else if self.eat(b'{') {
            elements(self, b'}').map(|()| Kind::Aggregate)?
        } else if self.eat(b'<') {
            if self.eat(b'{') {
                elements(self, b'}')?;
            }
            elements(self, b'>').map(|()| Kind::Aggregate)?
        } else if let (Some(bits), Type::Int(65..)) = (integer(self.word()), &self.module.types[ty]) {
            self.advance();
            Kind::WideInteger([bits as u64, (bits >> 64) as u64])
        } else if self.eat_word("c") {
            Kind::Bytes(self.take(TokenKind::String, "a string")?)
        } else if self.eat_word("splat") {
            self.expect(b'(')?;
            self.push_operand()?;
            self.expect(b')').map(|()| Kind::Splat)?
        } else if self.eat_word("blockaddress") {
            self.skip_parentheses().map(|()| Kind::Unsupported("blockaddress"))?
        } else if let Some(kind) = self.pure_operation(true, &mut flags)? {
            kind.0
        } else {
            return self.expected(format_args!("a value of type `{}`", self.module.types.describe(ty)));
        };
        if self.pending[mark..].iter().any(|operand| matches!(operand.value, Value::Local(_))) {
            return Err(Diagnostic::new(position, "a constant cannot be made of a function's values"));
        }
        let result_type =
            if let Kind::Compare(_) | Kind::Ordered(_) | Kind::Always(_) = kind { self.pending[mark].ty } else { ty };
        let expression = self.finish(mark, kind, result_type, flags, position);
        self.module.expressions.push(expression);
        Ok(Value::Expression(self.module.expressions.len() as u32 - 1))
    }

    #[inline]
    pub(super) fn local(&mut self, name: Name<'a>, first_use: Position) -> LocalId {
        *self.locals.entry(name).or_insert_with(|| {
            self.function.locals.push(Local { name, block: None, is_label: false, first_use });
            self.function.locals.len() as LocalId - 1
        })
    }

    /// Defines a value or a label in the current block. Without a token it gets the next number.
    pub(super) fn define_local(&mut self, token: Option<Token<'a>>, is_label: bool) -> Result<LocalId> {
        let name = token.map_or(Name::Number(self.next_number), |token| name_of(&token));
        if let Name::Number(number) = name {
            self.next_number = number.wrapping_add(1);
        }
        let position = token.unwrap_or(self.token).position();
        let id = self.local(name, position);
        let local = &mut self.function.locals[id as usize];
        local.is_label = is_label;
        match local.block.replace(self.function.blocks.len() as BlockId) {
            Some(_) => Err(Diagnostic::new(position, format!("`%{name}` is defined twice"))),
            None => Ok(id),
        }
    }
}

#[inline]
fn name_of<'a>(token: &Token<'a>) -> Name<'a> {
    let is_number = !token.is_quoted && token.text.starts_with(|c: char| c.is_ascii_digit());
    is_number.then(|| token.text.parse().ok()).flatten().map_or(Name::Text(token.text), Name::Number)
}

fn integer(word: &str) -> Option<u128> {
    match word.strip_prefix("u0x") {
        Some(digits) => u128::from_str_radix(digits, 16).ok(),
        None => word.parse::<i128>().map(i128::cast_unsigned).or_else(|_| word.parse()).ok(),
    }
}

fn float(word: &str, ty: opsmith_ir::Type) -> Option<u64> {
    if let Some(digits) = word.strip_prefix("0xH").or(word.strip_prefix("f0x")) {
        return u64::from_str_radix(digits, 16).ok();
    }
    let Some(digits) = word.strip_prefix("0x") else { return Some(ty.encode_float(word.parse().ok()?)) };
    // Every width is written as a double. A NaN keeps the top of its payload, which a conversion might not.
    let double = u64::from_str_radix(digits, 16).ok()?;
    if !f64::from_bits(double).is_nan() {
        return Some(ty.encode_float(f64::from_bits(double)));
    }
    let infinity = ty.encode_float(f64::INFINITY.copysign(f64::from_bits(double)));
    let (fraction_bits, double_fraction_bits) = (infinity.trailing_zeros(), f64::MANTISSA_DIGITS - 1);
    Some(infinity | ((double >> (double_fraction_bits - fraction_bits)) & ((1 << fraction_bits) - 1)).max(1))
}
