//! The assembler.

use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ids::Ids;
use super::lexer::{Lexer, Token};
use super::number::parse_integer;
use super::{NUMERIC_IDS, NumberType, SourceMap, source_map};
use crate::binary::{HEADER_WORDS, Import, Pattern, decode_string, encode_bytes, first_word};
use crate::error::suggestion;
use crate::{Category, Error, Header, Id, Kind, MAX_BOUND, Op, OperandInfo, Quantity, Version};

/// How [`assemble`] reads.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AssembleOptions {
    /// The version for the header. Without one it is that of a leading `; Version:` comment, or else the latest.
    pub version: Option<Version>,
    /// Keep the numbers of ids such as `%12`, and give the other ids the numbers that are left.
    pub preserve_numeric_ids: bool,
}

/// Whether `text` starts as SPIR-V assembly does.
pub fn is_assembly(text: &str) -> bool {
    let mut lexer = Lexer::new(text);
    if lexer.peek().text.starts_with('%') {
        lexer.take();
        lexer.take();
    }
    lexer.peek().is_opcode() || lexer.peek().text.starts_with("!0x") || comments(text).next() == Some("; SPIR-V")
}

/// The words of the module that `text` states. Ids are numbered in the order of their first appearance.
pub fn assemble(text: &str, options: &AssembleOptions) -> Result<Vec<u32>, Error> {
    Ok(Assembler::run(text, options, None)?.words)
}

/// As [`assemble`], with a map by which [`Error::in_source`] places later errors in the text.
pub fn assemble_with_lines(text: &str, options: &AssembleOptions) -> Result<(Vec<u32>, SourceMap), Error> {
    let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
    let map = SourceMap { text: text.to_owned(), tokens: vec![0; HEADER_WORDS], line_starts, ..Default::default() };
    let assembler = Assembler::run(text, options, Some(map))?;
    Ok((assembler.words, assembler.map.unwrap_or_default()))
}

/// The version in a `; Version: 1.3` comment before the first instruction.
pub fn stated_version(text: &str) -> Result<Option<Version>, Error> {
    let stated = comments(text).find_map(|comment| comment[1..].trim_start().strip_prefix("Version:"));
    let Some(word) = stated.and_then(|rest| rest.split_whitespace().next()) else { return Ok(None) };
    let position = source_map::position(text, word.as_ptr().addr() - text.as_ptr().addr());
    let unknown = || Error::new(position, format!("`{word}` is not a version from 1.0 to {}", Version::LATEST));
    Version::parse(word).filter(|version| version.is_known()).map(Some).ok_or_else(unknown)
}

/// The comments before the first instruction.
fn comments(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    lines.take_while(|line| line.starts_with(';'))
}

struct Assembler<'t> {
    text: &'t str,
    lexer: Lexer<'t>,
    words: Vec<u32>,
    ids: Ids<'t>,
    /// The numbers that ids keep.
    preserved: FxHashSet<u32>,
    next_id: u32,
    bound: u32,
    /// By id: how to read the literals of a type, or of a value's type.
    number_types: Vec<Option<NumberType>>,
    imports: FxHashMap<u32, Import>,
    map: Option<SourceMap>,
}

impl<'t> Assembler<'t> {
    fn run(text: &'t str, options: &AssembleOptions, map: Option<SourceMap>) -> Result<Self, Error> {
        let mut assembler = Self {
            text,
            lexer: Lexer::new(text),
            words: Vec::with_capacity(text.len() / 8),
            ids: Ids::default(),
            preserved: FxHashSet::default(),
            next_id: 1,
            bound: 1,
            number_types: Vec::new(),
            imports: FxHashMap::default(),
            map,
        };
        let version = match options.version {
            Some(version) => version,
            None => stated_version(text)?.unwrap_or(Version::LATEST),
        };
        if options.preserve_numeric_ids || comments(text).any(|comment| comment.starts_with(NUMERIC_IDS)) {
            let mut lexer = assembler.lexer.clone();
            let tokens = std::iter::from_fn(|| Some(lexer.take().text).filter(|text| !text.is_empty()));
            assembler.preserved = tokens.filter_map(numeric_id).collect();
        }
        assembler.words.resize(HEADER_WORDS, 0);
        while !assembler.lexer.peek().text.is_empty() {
            assembler.instruction()?;
        }
        assembler.words[..HEADER_WORDS].copy_from_slice(&Header::new(version, assembler.bound).to_words());
        Ok(assembler)
    }

    #[cold]
    fn error(&self, token: Token, cause: impl Display) -> Error {
        let after_escape = self.text[..token.offset].ends_with('\x1b') && token.text.starts_with('[');
        let unseen = match () {
            () if token.text.contains('\u{a0}') => "; it holds a no-break space, which separates nothing",
            () if after_escape => "; this is a terminal's colour code",
            () => "",
        };
        Error::new(source_map::position(self.text, token.offset), format_args!("{cause}{unseen}"))
    }

    #[cold]
    fn expected(&self, what: impl Display, found: Token) -> Error {
        let shown = found.text.lines().next().map(|line| format!("`{}`", &line[..line.floor_char_boundary(40)]));
        self.error(found, format!("expected {what}, found {}", shown.as_deref().unwrap_or("the end of the text")))
    }

    /// Notes that the words since the last note came from `token`.
    #[inline]
    fn note(&mut self, token: Token) {
        if let Some(map) = &mut self.map {
            map.tokens.resize(self.words.len(), token.offset);
        }
    }

    #[inline]
    fn expect(&mut self, mark: &str) -> Result<(), Error> {
        let token = self.lexer.take();
        if token.text == mark { Ok(()) } else { Err(self.expected(format!("`{mark}`"), token)) }
    }

    fn instruction(&mut self) -> Result<(), Error> {
        let first = self.lexer.take();
        let (result, opcode) = match first.text.as_bytes()[0] {
            b'!' => return self.raw_instruction(first),
            b'%' => self.expect("=").map(|()| (Some(first), self.lexer.take()))?,
            _ => (None, first),
        };
        let op = match (Op::from_name(opcode.text), result) {
            (Some(op), _) if op.has_result() == result.is_some() => op,
            (Some(op), None) => return Err(self.error(first, format!("{op} has a result: write `%name = {op}`"))),
            (Some(op), Some(_)) => return Err(self.error(first, format!("{op} has no result to name"))),
            (None, None) if opcode.text == "OpUnknown" => return self.unknown_instruction(first),
            (None, Some(_)) if opcode.text == "OpUnknown" => {
                return Err(self.error(first, "the result of OpUnknown is written among its operands"));
            }
            (None, _) => {
                let near = suggestion(opcode.text, Op::all().filter_map(Op::name));
                return Err(match opcode.is_opcode() || !near.is_empty() {
                    true => self.error(opcode, format!("there is no opcode `{}`{near}", opcode.text)),
                    false => self.expected("the start of an instruction", opcode),
                });
            }
        };
        let start = self.words.len();
        self.words.push(0);
        self.note(first);
        self.operands(op, start, opcode, result)?;
        self.words[start] = first_word(op, self.words.len() - start).map_err(|cause| self.error(opcode, cause))?;
        self.record(op, start);
        Ok(())
    }

    fn operands(&mut self, op: Op, start: usize, opcode: Token, result: Option<Token<'t>>) -> Result<(), Error> {
        let mut pattern = Pattern::new(op);
        while let Some(operand) = pattern.next() {
            if let Some(result) = result.filter(|_| operand.kind == Kind::IdResult) {
                self.id(result)?;
                self.note(result);
                continue;
            }
            let is_required = operand.quantity == Quantity::One;
            if self.lexer.at_boundary() {
                return if is_required { Err(self.missing(op, opcode, operand)) } else { Ok(()) };
            } else if !is_required && self.at_raw_instruction() {
                return Ok(());
            }
            let token = self.lexer.take();
            if token.text.starts_with('!') {
                self.any(token)?;
                // A raw word may stand for anything, so what follows it is read by its own form.
                if let Some(result) = result.filter(|_| operand.kind == Kind::IdResultType) {
                    self.any(result)?;
                }
                return self.raw_operands();
            }
            self.operand(op, start, operand, token, &mut pattern)?;
            self.note(token);
        }
        if self.lexer.at_boundary() || self.lexer.peek().text.starts_with('!') || self.lexer.at_line_start() {
            return Ok(());
        }
        Err(self.expected(format!("no more operands for {op}"), self.lexer.peek()))
    }

    fn missing(&self, op: Op, opcode: Token, operand: OperandInfo) -> Error {
        let next = self.lexer.peek();
        match next.text.strip_prefix("Op").filter(|_| operand.kind.category() == Category::SpecOpcode) {
            Some(name) if !self.lexer.at_line_start() => self.error(next, format!("write `{name}` here, without `Op`")),
            _ => self.error(opcode, format!("{op} lacks its {}", operand.title())),
        }
    }

    #[inline]
    fn operand(
        &mut self,
        op: Op,
        start: usize,
        operand: OperandInfo,
        token: Token<'t>,
        pattern: &mut Pattern,
    ) -> Result<(), Error> {
        let word = match operand.kind.category() {
            Category::Id | Category::ResultType if token.text.starts_with('%') => return self.id(token),
            Category::Id | Category::ResultType => {
                return Err(self.expected(format!("an id for the {} of {op}", operand.title()), token));
            }
            Category::Integer => return self.number(NumberType::WORD, token),
            Category::Float => return self.number(NumberType::SINGLE, token),
            Category::String => return self.string(token),
            Category::Number => {
                let cause = "this number's type must be an integer or a float of up to 64 bits, declared before it";
                return self
                    .number(self.number_type(self.words[start + 1]).ok_or_else(|| self.error(token, cause))?, token);
            }
            Category::Value | Category::Mask => {
                let word = self.enumerant(operand.kind, token)?;
                pattern.follow_enumerant(operand, word);
                word
            }
            Category::ExtInstNumber => {
                let (import, number) = self.extended(self.words[self.words.len() - 1], token)?;
                pattern.follow_extended(import, number);
                number
            }
            Category::SpecOpcode => {
                let names = Op::all().filter_map(|op| op.name()?.strip_prefix("Op"));
                let unknown = || {
                    self.error(token, format!("there is no opcode `{}`{}", token.text, suggestion(token.text, names)))
                };
                let inner = Op::from_name(&format!("Op{}", token.text)).ok_or_else(unknown)?;
                pattern.follow_spec_opcode(inner.0.into());
                inner.0.into()
            }
            _ => return self.any(token),
        };
        self.words.push(word);
        Ok(())
    }

    fn enumerant(&self, kind: Kind, token: Token) -> Result<u32, Error> {
        let parts = if kind.category() == Category::Mask { usize::MAX } else { 1 };
        token.text.splitn(parts, '|').try_fold(0, |word, name| match kind.enumerant_named(name) {
            Some(enumerant) => Ok(word | enumerant.value),
            None if parse_integer(name).is_some() => {
                Err(self.error(token, format!("expected the name of a {kind}; write `!{name}` for a raw word")))
            }
            None => {
                let near = suggestion(name, kind.enumerants().iter().map(|enumerant| enumerant.name));
                Err(self.error(token, format!("`{name}` is not a {kind}{near}")))
            }
        })
    }

    fn extended(&self, set: u32, token: Token) -> Result<(Import, u32), Error> {
        let unknown_set =
            || self.error(token, "the operand before this is not the result of an earlier OpExtInstImport");
        let import = *self.imports.get(&set).ok_or_else(unknown_set)?;
        let named = import.set.and_then(|set| set.instruction_named(token.text)).map(|info| info.opcode);
        let number = named.or_else(|| parse_integer(token.text)?.0.try_into().ok());
        number.map(|number| (import, number)).ok_or_else(|| match import.set {
            Some(set) => {
                let near = suggestion(token.text, set.instructions().iter().map(|info| info.name));
                self.error(token, format!("{set} has no instruction `{}`{near}", token.text))
            }
            None => self.expected("a number, since this set has no grammar", token),
        })
    }

    #[inline(always)]
    fn id(&mut self, token: Token<'t>) -> Result<(), Error> {
        let number = match *self.ids.slot(token.text) {
            0 => self.new_id(token)?,
            known => known,
        };
        self.words.push(number);
        Ok(())
    }

    fn new_id(&mut self, token: Token<'t>) -> Result<u32, Error> {
        let kept = (!self.preserved.is_empty()).then(|| numeric_id(token.text)).flatten();
        let number = kept.unwrap_or_else(|| {
            while self.preserved.contains(&self.next_id) {
                self.next_id += 1;
            }
            self.next_id += 1;
            self.next_id - 1
        });
        if token.text == "%" {
            return Err(self.error(token, "an id needs a name after `%`"));
        } else if number >= MAX_BOUND {
            return Err(self.error(token, format!("ids run from 1 to {}", MAX_BOUND - 1)));
        }
        (*self.ids.slot(token.text), self.bound) = (number, self.bound.max(number + 1));
        if let Some(map) = &mut self.map {
            map.ids.insert(Id(number), token.offset);
        }
        Ok(number)
    }

    fn number(&mut self, ty: NumberType, token: Token) -> Result<(), Error> {
        ty.parse(token.text, &mut self.words).map_err(|cause| self.error(token, cause))
    }

    fn string(&mut self, token: Token) -> Result<(), Error> {
        let mut rest = token.text.strip_prefix('"').ok_or_else(|| self.expected("a string in quotes", token))?.bytes();
        let mut bytes = Vec::with_capacity(token.text.len());
        loop {
            let byte = match rest.next() {
                Some(b'"') => break,
                Some(b'\\') => rest.next(),
                other => other,
            };
            match byte {
                Some(0) => return Err(self.error(token, "a string cannot hold a zero byte")),
                Some(byte) => bytes.push(byte),
                None => return Err(self.error(token, "this string lacks its closing quote")),
            }
        }
        encode_bytes(&mut self.words, &bytes);
        Ok(())
    }

    /// An operand whose own form says what it is: an id, a string, a raw word or a 32-bit number.
    fn any(&mut self, token: Token<'t>) -> Result<(), Error> {
        match token.text.as_bytes()[0] {
            b'%' => self.id(token),
            b'"' => self.string(token),
            b'!' => self.number(NumberType::WORD, Token { text: &token.text[1..], ..token }),
            _ if token.text.contains('.') => self.number(NumberType::SINGLE, token),
            b'-' => self.number(NumberType::Integer { width: 32, signed: true }, token),
            b'0'..=b'9' | b'+' => self.number(NumberType::WORD, token),
            _ => Err(self.expected("an id, a number or a string after a raw word", token)),
        }?;
        self.note(token);
        Ok(())
    }

    /// Whether a line starts here with a raw word that has a word count, and so is not meant as one more operand.
    #[inline]
    fn at_raw_instruction(&self) -> bool {
        let word = self.lexer.peek().text.strip_prefix('!').and_then(parse_integer);
        word.is_some_and(|(word, _)| word > u16::MAX.into()) && self.lexer.at_line_start()
    }

    fn raw_operands(&mut self) -> Result<(), Error> {
        while !self.lexer.at_boundary() && !self.at_raw_instruction() {
            let token = self.lexer.take();
            self.any(token)?;
        }
        Ok(())
    }

    /// `!0x4001c %a %b %c`
    fn raw_instruction(&mut self, first: Token<'t>) -> Result<(), Error> {
        self.any(first)?;
        self.raw_operands()
    }

    /// `OpUnknown(28, 4) %a %b %c`
    fn unknown_instruction(&mut self, first: Token) -> Result<(), Error> {
        let mut half_after = |mark, what, least| {
            self.expect(mark)?;
            let token = self.lexer.take();
            let value = parse_integer(token.text).and_then(|(value, _)| u16::try_from(value).ok());
            value.filter(|value| *value >= least).ok_or_else(|| self.expected(what, token))
        };
        let (opcode, count) =
            (half_after("(", "an opcode up to 65535", 0)?, half_after(",", "a word count from 1 to 65535", 1)?);
        self.expect(")")?;
        let start = self.words.len();
        self.words.push(u32::from(count) << 16 | u32::from(opcode));
        self.note(first);
        while !self.lexer.at_boundary() && self.words.len() - start < count.into() {
            let token = self.lexer.take();
            self.any(token)?;
        }
        match self.words.len() - start {
            found if found == count.into() => Ok(()),
            found => {
                Err(self.error(first, format!("this instruction has {found} words, not the {count} that it states")))
            }
        }
    }

    fn number_type(&self, id: u32) -> Option<NumberType> {
        self.number_types.get(id as usize).copied().flatten()
    }

    /// Keeps what later instructions need to know of this one.
    fn record(&mut self, op: Op, start: usize) {
        let (result, ty) = match self.words[start + 1..] {
            [ty, result, ..] if op.has_result_type() => (result, self.number_type(ty)),
            [result, ref name @ ..] if op == Op::ExtInstImport => {
                self.imports.insert(result, Import::named(&decode_string(name)));
                return;
            }
            [result, ref args @ ..] => (result, NumberType::of(op, args)),
            [] => return,
        };
        if ty.is_some() {
            if result as usize >= self.number_types.len() {
                self.number_types.resize((result as usize + 1).next_power_of_two(), None);
            }
            self.number_types[result as usize] = ty;
        }
    }
}

fn numeric_id(token: &str) -> Option<u32> {
    let (number, _) = parse_integer(token.strip_prefix('%')?)?;
    (number > 0).then(|| number.try_into().unwrap_or(u32::MAX))
}
