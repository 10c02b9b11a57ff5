//! Types, interned.

use std::ops::Index;

use opsmith_ir::{Diagnostic, Position};
use rustc_hash::FxHashMap;

use super::lexer::{TokenKind, unescape_text};
use super::parser::Parser;
use crate::Result;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct TypeId(u32);

impl TypeId {
    pub(crate) const VOID: Self = Self(0);
    pub(crate) const I1: Self = Self(1);
    pub(crate) const I8: Self = Self(2);
    pub(crate) const I32: Self = Self(3);
    const I64: Self = Self(4);
    const FLOAT: Self = Self(5);
    const POINTER: Self = Self(6);
    pub(super) const LABEL: Self = Self(7);
    pub(crate) const METADATA: Self = Self(8);
    pub(crate) const TOKEN: Self = Self(9);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Type<'a> {
    Void,
    Int(u32),
    Float(u32),
    Pointer(u32),
    Vector {
        element: TypeId,
        len: u32,
    },
    Array {
        element: TypeId,
        len: u64,
    },
    Struct {
        name: Option<&'a str>,
        members: Box<[TypeId]>,
        is_packed: bool,
    },
    /// `target("NAME", TYPES…, INTEGERS…)`.
    Target {
        name: &'a str,
        types: Box<[TypeId]>,
        integers: Box<[u32]>,
    },
    /// A type that no value of the IR can have, by its name.
    Other(&'a str),
    /// A name that has been used but not yet defined.
    Undefined(&'a str, Position),
}

pub(crate) struct Types<'a> {
    all: Vec<Type<'a>>,
    literal: FxHashMap<Type<'a>, TypeId>,
    named: FxHashMap<&'a str, TypeId>,
}

impl Default for Types<'_> {
    fn default() -> Self {
        let mut types = Self { all: Vec::new(), literal: FxHashMap::default(), named: FxHashMap::default() };
        let numbers = [Type::Void, Type::Int(1), Type::Int(8), Type::Int(32), Type::Int(64), Type::Float(32)];
        let others = [Type::Pointer(0), Type::Other("label"), Type::Other("metadata"), Type::Other("token")];
        for ty in numbers.into_iter().chain(others) {
            types.intern(ty);
        }
        types
    }
}

impl<'a> Index<TypeId> for Types<'a> {
    type Output = Type<'a>;

    fn index(&self, id: TypeId) -> &Type<'a> {
        &self.all[id.index()]
    }
}

impl<'a> Types<'a> {
    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn intern(&mut self, ty: Type<'a>) -> TypeId {
        *self.literal.entry(ty).or_insert_with_key(|ty| {
            self.all.push(ty.clone());
            TypeId(self.all.len() as u32 - 1)
        })
    }

    /// A vector's element, or any other type itself.
    pub(crate) fn scalar(&self, id: TypeId) -> TypeId {
        if let Type::Vector { element, .. } = self[id] { element } else { id }
    }

    /// The width of a number, or of a vector's numbers; 0 for any other type.
    pub(crate) fn bits(&self, id: TypeId) -> u32 {
        if let Type::Int(bits) | Type::Float(bits) = self[self.scalar(id)] { bits } else { 0 }
    }

    pub(super) fn check_definitions(&self) -> Result<()> {
        self.all.iter().try_for_each(|ty| match ty {
            Type::Undefined(name, position) => {
                Err(Diagnostic::new(*position, format!("the type `%{name}` is not defined")))
            }
            _ => Ok(()),
        })
    }

    /// A short spelling, for messages.
    pub(crate) fn describe(&self, id: TypeId) -> String {
        let inner = |element: TypeId| match self[element] {
            Type::Vector { .. } | Type::Array { .. } => "…".to_owned(),
            _ => self.describe(element),
        };
        match &self[id] {
            Type::Void => "void".to_owned(),
            Type::Int(bits) => format!("i{bits}"),
            Type::Float(16) => "half".to_owned(),
            Type::Float(32) => "float".to_owned(),
            Type::Float(_) => "double".to_owned(),
            Type::Pointer(0) => "ptr".to_owned(),
            Type::Pointer(space) => format!("ptr addrspace({space})"),
            Type::Vector { element, len } => format!("<{len} x {}>", inner(*element)),
            Type::Array { element, len } => format!("[{len} x {}]", inner(*element)),
            Type::Struct { name: Some(name), .. } | Type::Undefined(name, _) => format!("%{}", unescape_text(name)),
            Type::Struct { .. } => "{…}".to_owned(),
            Type::Target { name, .. } => format!("target(\"{name}\")"),
            Type::Other(name) => (*name).to_owned(),
        }
    }
}

const OTHER_TYPES: [&str; 9] =
    ["label", "metadata", "token", "bfloat", "fp128", "x86_fp80", "ppc_fp128", "x86_amx", "x86_mmx"];

fn integer_width(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok().filter(|bits| *bits > 0)
}

impl<'a> Parser<'a> {
    pub(super) fn at_type(&self) -> bool {
        match self.word() {
            "" => matches!(self.token.kind, TokenKind::Local | TokenKind::Mark(b'<' | b'[' | b'{')),
            "void" | "half" | "float" | "double" | "ptr" | "target" => true,
            word => integer_width(word).is_some() || OTHER_TYPES.contains(&word),
        }
    }

    pub(super) fn ty(&mut self) -> Result<TypeId> {
        let common = match self.word() {
            "i32" => Some(TypeId::I32),
            "float" => Some(TypeId::FLOAT),
            "i64" => Some(TypeId::I64),
            "ptr" => Some(TypeId::POINTER),
            "label" => Some(TypeId::LABEL),
            _ => None,
        };
        let mut ty = match common {
            Some(ty) => {
                self.advance();
                ty
            }
            None => self.nested(Self::rare_type)?,
        };
        // What follows is an address space, or one of the typed pointers that LLVM 15 and 16 could still print.
        loop {
            let space = match self.token.kind {
                TokenKind::Word if self.token.text == "addrspace" => self.address_space()?,
                TokenKind::Mark(b'*') => 0,
                // A call may spell out its callee's type, of which the result is all that matters.
                TokenKind::Mark(b'(') => {
                    self.skip_parentheses()?;
                    continue;
                }
                _ => return Ok(ty),
            };
            if !self.eat(b'*') && ty != TypeId::POINTER {
                return self.expected("`*`");
            }
            ty = self.module.types.intern(Type::Pointer(space));
        }
    }

    fn rare_type(&mut self) -> Result<TypeId> {
        if !self.at_type() {
            return self.expected("a type");
        }
        let token = self.advance();
        let ty = match (token.kind, token.text) {
            (TokenKind::Local, name) => return Ok(self.named_type(name, token.position())),
            (TokenKind::Mark(b'{'), _) => self.members(false)?,
            (TokenKind::Mark(b'<'), _) if self.eat(b'{') => self.members(true)?,
            (TokenKind::Mark(b'<'), _) => {
                let (len, element) = self.sequence(b'>')?;
                if len == 0 || matches!(self.module.types[element], Type::Vector { .. }) {
                    return Err(Diagnostic::new(token.position(), "a vector holds one or more scalars"));
                }
                Type::Vector { element, len }
            }
            (TokenKind::Mark(_), _) => self.sequence(b']').map(|(len, element)| Type::Array { element, len })?,
            (_, "void") => Type::Void,
            (_, "half") => Type::Float(16),
            (_, "double") => Type::Float(64),
            (_, "target") => self.target_type()?,
            (_, word) => integer_width(word).map_or(Type::Other(word), Type::Int),
        };
        Ok(self.module.types.intern(ty))
    }

    fn sequence<N: std::str::FromStr>(&mut self, close: u8) -> Result<(N, TypeId)> {
        let len = self.number()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(close)?;
        Ok((len, element))
    }

    fn members(&mut self, is_packed: bool) -> Result<Type<'a>> {
        let mut members = Vec::new();
        self.list(b'}', |parser| parser.ty().map(|member| members.push(member)))?;
        if is_packed {
            self.expect(b'>')?;
        }
        Ok(Type::Struct { name: None, members: members.into(), is_packed })
    }

    fn target_type(&mut self) -> Result<Type<'a>> {
        self.expect(b'(')?;
        let name = self.take(TokenKind::String, "the name of a target type")?;
        let (mut types, mut integers) = (Vec::new(), Vec::new());
        while self.eat(b',') {
            if integers.is_empty() && self.at_type() {
                types.push(self.ty()?);
            } else {
                integers.push(self.number::<i32>().map(i32::cast_unsigned).or_else(|_| self.number())?);
            }
        }
        self.expect(b')')?;
        Ok(Type::Target { name, types: types.into(), integers: integers.into() })
    }

    fn named_type(&mut self, name: &'a str, position: Position) -> TypeId {
        let Types { all, named, .. } = &mut self.module.types;
        *named.entry(name).or_insert_with(|| {
            all.push(Type::Undefined(name, position));
            TypeId(all.len() as u32 - 1)
        })
    }

    /// `%NAME = type …`.
    pub(super) fn type_definition(&mut self) -> Result<()> {
        let token = self.advance();
        self.expect(b'=')?;
        self.expect_word("type")?;
        let body = if self.eat_word("opaque") { None } else { Some(self.ty()?) };
        let is_new = !self.module.types.named.contains_key(token.text);
        let definition = match body.map(|body| (body, &self.module.types[body])) {
            None => Type::Other(token.text),
            Some((_, Type::Struct { name: None, members, is_packed })) => {
                Type::Struct { name: Some(token.text), members: members.clone(), is_packed: *is_packed }
            }
            Some((body, _)) if is_new => {
                self.module.types.named.insert(token.text, body);
                return Ok(());
            }
            Some(_) => {
                return Err(Diagnostic::new(token.position(), "only a struct may be used before its definition"));
            }
        };
        let id = self.named_type(token.text, token.position());
        match std::mem::replace(&mut self.module.types.all[id.index()], definition) {
            Type::Undefined(..) => Ok(()),
            _ => Err(Diagnostic::new(token.position(), format!("the type `%{}` is defined twice", token.text))),
        }
    }
}
