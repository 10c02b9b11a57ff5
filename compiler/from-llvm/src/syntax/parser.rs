//! The parser's state, and the top level of a module.

use std::fmt::Display;

use opsmith_ir::{Diagnostic, Position};
use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Token, TokenKind, unescape_text};
use super::{Attributes, Definition, Function, LocalId, Module, Name, Operand, Symbol, SymbolId, Variable};
use crate::{MAX_TYPE_DEPTH, Result};

pub(super) struct Parser<'a> {
    pub(super) lexer: Lexer<'a>,
    /// The next token.
    pub(super) token: Token<'a>,
    pub(super) module: Module<'a>,
    symbols: FxHashMap<&'a str, SymbolId>,
    /// The function that is being parsed.
    pub(super) function: Function<'a>,
    pub(super) locals: FxHashMap<Name<'a>, LocalId>,
    /// The number of the next local that is given no name.
    pub(super) next_number: u32,
    /// The operands of the instructions and expressions that are being parsed, innermost last.
    pub(super) pending: Vec<Operand>,
    depth: usize,
}

pub(crate) fn parse(text: &str) -> Result<Module<'_>> {
    let mut lexer = Lexer::new(text);
    let (module, symbols, function, locals, next_number, pending, depth) = Default::default();
    let mut parser =
        Parser { token: lexer.next(), lexer, module, symbols, function, locals, next_number, pending, depth };
    while parser.token.kind != TokenKind::End {
        parser.item()?;
    }
    let module = parser.module;
    if let Some(symbol) = module.symbols.iter().find(|symbol| matches!(symbol.definition, Definition::Missing)) {
        return Err(Diagnostic::new(symbol.position, format!("`@{}` is neither defined nor declared", symbol.name)));
    }
    module.types.check_definitions()?;
    Ok(module)
}

/// Tokens.
impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn advance(&mut self) -> Token<'a> {
        std::mem::replace(&mut self.token, self.lexer.next())
    }

    #[cold]
    pub(super) fn expected<T>(&self, what: impl Display) -> Result<T> {
        let Token { kind, text, .. } = self.token;
        let text = &text[..text.floor_char_boundary(40)];
        let found = match kind {
            TokenKind::End => "the end of the file".to_owned(),
            TokenKind::Mark(b'"') => "a string that never ends".to_owned(),
            TokenKind::String => format!("`\"{}\"`", text.escape_debug()),
            TokenKind::Local => format!("`%{text}`"),
            TokenKind::Global => format!("`@{text}`"),
            TokenKind::Metadata => format!("`!{text}`"),
            TokenKind::Hash => format!("`#{text}`"),
            TokenKind::Label => format!("`{text}:`"),
            TokenKind::Word | TokenKind::Mark(_) => format!("`{}`", text.escape_debug()),
        };
        Err(Diagnostic::new(self.token.position(), format!("expected {what}, found {found}")))
    }

    #[inline]
    pub(super) fn at(&self, mark: u8) -> bool {
        self.token.kind == TokenKind::Mark(mark)
    }

    #[inline]
    pub(super) fn eat(&mut self, mark: u8) -> bool {
        self.at(mark) && {
            self.advance();
            true
        }
    }

    #[inline]
    pub(super) fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { self.expected(format_args!("`{}`", mark as char)) }
    }

    /// The next token if it is a word, and otherwise nothing.
    #[inline]
    pub(super) fn word(&self) -> &'a str {
        if self.token.kind == TokenKind::Word { self.token.text } else { "" }
    }

    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && {
            self.advance();
            true
        }
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(format_args!("`{word}`")) }
    }

    pub(super) fn take(&mut self, kind: TokenKind, what: &str) -> Result<&'a str> {
        if self.token.kind == kind { Ok(self.advance().text) } else { self.expected(what) }
    }

    /// The number that the next token spells, whatever its sigil.
    pub(super) fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let Ok(number) = self.token.text.parse() else { return self.expected("a number in range") };
        self.advance();
        Ok(number)
    }

    /// Items up to `close`, with commas between them.
    pub(super) fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }

    /// Passes over `(…)`, if that comes next.
    pub(super) fn skip_parentheses(&mut self) -> Result<()> {
        let mut open = usize::from(self.eat(b'('));
        while open > 0 {
            match self.token.kind {
                TokenKind::Mark(b'(') => open += 1,
                TokenKind::Mark(b')') => open -= 1,
                TokenKind::End => return self.expected("`)`"),
                _ => {}
            }
            self.advance();
        }
        Ok(())
    }

    pub(super) fn skip_line(&mut self) {
        while !self.token.starts_line && self.token.kind != TokenKind::End {
            self.advance();
        }
    }

    /// Runs `parse` one level deeper in a type, a constant or metadata.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_TYPE_DEPTH {
            let message = format!("types, constants and metadata may nest at most {MAX_TYPE_DEPTH} deep");
            return Err(Diagnostic::new(self.token.position(), message));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}

/// The top level.
impl<'a> Parser<'a> {
    fn item(&mut self) -> Result<()> {
        match (self.token.kind, self.token.text) {
            (TokenKind::Global, _) => self.variable(),
            (TokenKind::Local, _) => self.type_definition(),
            (TokenKind::Metadata, _) => self.metadata_definition(),
            (TokenKind::Word, "define" | "declare") => self.function(),
            (TokenKind::Word, "target") => {
                self.module.triple_position = self.advance().position();
                let key = self.advance().text;
                self.expect(b'=')?;
                let text = self.take(TokenKind::String, "a string")?;
                *if key == "triple" { &mut self.module.triple } else { &mut self.module.data_layout } = text;
                Ok(())
            }
            (TokenKind::Word, "attributes") => {
                self.advance();
                let group = self.number()?;
                self.expect(b'=')?;
                self.expect(b'{')?;
                let mut attributes = Attributes::default();
                while !self.eat(b'}') {
                    self.attribute(&mut attributes)?;
                }
                self.module.attribute_groups.insert(group, attributes);
                Ok(())
            }
            (TokenKind::Word, "module") => {
                Err(Diagnostic::new(self.token.position(), "inline assembly (`module asm`) is not supported"))
            }
            (TokenKind::Word, "source_filename" | "uselistorder" | "uselistorder_bb") | (TokenKind::Mark(b'^'), _) => {
                self.advance();
                self.skip_line();
                Ok(())
            }
            (TokenKind::Word, comdat) if comdat.starts_with('$') => {
                self.advance();
                self.skip_line();
                Ok(())
            }
            _ => self.expected("a definition or a declaration"),
        }
    }

    pub(super) fn symbol(&mut self, token: Token<'a>) -> SymbolId {
        *self.symbols.entry(token.text).or_insert_with(|| {
            let (name, position, definition) = (unescape_text(token.text), token.position(), Definition::Missing);
            self.module.symbols.push(Symbol { name, position, is_visible: true, attachments: Vec::new(), definition });
            self.module.symbols.len() as SymbolId - 1
        })
    }

    /// Takes the `@NAME` of a definition.
    fn new_symbol(&mut self) -> Result<(SymbolId, Position)> {
        let token = self.token;
        self.take(TokenKind::Global, "a name that starts with `@`")?;
        let id = self.symbol(token);
        if !matches!(self.module.symbol(id).definition, Definition::Missing) {
            return Err(Diagnostic::new(token.position(), format!("`@{}` is defined twice", token.text)));
        }
        Ok((id, token.position()))
    }

    fn variable(&mut self) -> Result<()> {
        let (id, position) = self.new_symbol()?;
        self.expect(b'=')?;
        let (mut is_visible, mut is_external, mut space) = (true, false, 0);
        let kind = loop {
            match self.word() {
                kind @ ("global" | "constant" | "alias") => break kind,
                "addrspace" => space = self.address_space()?,
                "" | "ifunc" => return self.expected("`global` or `constant`"),
                word => {
                    is_visible &= !is_local_linkage(word);
                    is_external |= matches!(word, "external" | "extern_weak");
                    self.advance();
                    self.skip_parentheses()?;
                }
            }
        };
        self.advance();
        let ty = self.ty()?;
        let mut attachments = Vec::new();
        let definition = if kind == "alias" {
            self.expect(b',')?;
            Definition::Alias(self.operand()?)
        } else {
            let initializer = if is_external { None } else { Some(self.value(ty)?) };
            let (is_constant, attributes) = (kind == "constant", Attributes::default());
            let mut variable = Variable { ty, space, is_constant, initializer, align: 0, attributes };
            while self.eat(b',') {
                match self.token.kind {
                    TokenKind::Metadata => attachments.push((self.advance().text, self.metadata()?)),
                    _ if self.word() == "align" => variable.align = self.alignment()?,
                    _ => {
                        self.attribute(&mut Attributes::default())?;
                        if self.token.kind == TokenKind::String && !self.token.starts_line {
                            self.advance();
                        }
                    }
                }
            }
            while matches!(self.token.kind, TokenKind::Hash | TokenKind::String) {
                self.attribute(&mut variable.attributes)?;
            }
            Definition::Variable(variable)
        };
        let symbol = &mut self.module.symbols[id as usize];
        (symbol.position, symbol.is_visible, symbol.attachments) = (position, is_visible, attachments);
        symbol.definition = definition;
        Ok(())
    }

    fn function(&mut self) -> Result<()> {
        let has_body = self.advance().text == "define";
        let mut attachments = Vec::new();
        while self.token.kind == TokenKind::Metadata {
            attachments.push((self.advance().text, self.metadata()?));
        }
        let mut is_visible = true;
        while !self.at_type() && self.token.kind == TokenKind::Word {
            is_visible &= !is_local_linkage(self.word());
            if self.word().starts_with("spir_") || self.word().starts_with("amdgpu_") {
                self.function.convention = self.word();
            }
            self.parameter_attribute(&mut Default::default())?;
        }
        self.function.result = self.ty()?;
        let (id, position) = self.new_symbol()?;
        self.expect(b'(')?;
        self.list(b')', Self::parameter)?;
        let mut attributes = Attributes::default();
        while if has_body { !self.eat(b'{') } else { self.at_attribute() } {
            match self.token.kind {
                TokenKind::Metadata => attachments.push((self.advance().text, self.metadata()?)),
                _ if matches!(self.word(), "personality" | "prefix" | "prologue") => {
                    self.advance();
                    self.operand()?;
                }
                _ => self.attribute(&mut attributes)?,
            }
        }
        self.function.attributes = attributes;
        if has_body {
            self.body()?;
        }
        // Clearing a map that one large function has grown would cost every small one after it.
        (self.locals, self.next_number) = Default::default();
        let symbol = &mut self.module.symbols[id as usize];
        (symbol.position, symbol.is_visible, symbol.attachments) = (position, is_visible, attachments);
        symbol.definition = Definition::Function(Box::new(std::mem::take(&mut self.function)));
        Ok(())
    }

    fn parameter(&mut self) -> Result<()> {
        if self.eat_word("...") {
            self.function.is_variadic = true;
            return Ok(());
        }
        let mut parameter = super::Parameter { ty: self.ty()?, ..Default::default() };
        while matches!(self.token.kind, TokenKind::Word | TokenKind::String) {
            self.parameter_attribute(&mut parameter)?;
        }
        let token = (self.token.kind == TokenKind::Local).then(|| self.advance());
        let id = self.define_local(token, false)?;
        if let Name::Text(name) = self.function.locals[id as usize].name {
            parameter.name = Some(unescape_text(name));
        }
        self.function.parameters.push(parameter);
        Ok(())
    }
}

/// Whether other modules cannot use a symbol with this linkage, or have copies of their own.
fn is_local_linkage(word: &str) -> bool {
    matches!(word, "private" | "internal" | "hidden" | "appending" | "available_externally")
}
