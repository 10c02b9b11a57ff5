//! Friendly names for ids, chosen as SPIRV-Tools chooses them.

use std::io::Write;

use rustc_hash::FxHashMap;

use super::number::write_unsigned;
use super::{FloatFormat, NumberType};
use crate::binary::string_bytes;
use crate::generated::tables::{BUILT_IN_NAMES, RESULT_NAMES};
use crate::{Category, Decoration, Id, Instruction, Module, Op};

/// Names of nested types double in length with each level, so a longer one gives way to the id's number.
const LONGEST: usize = 256;

/// A distinct name for each id of a module. With none made, each id is its number.
#[derive(Debug, Default)]
pub(crate) struct Names {
    text: Vec<u8>,
    /// By id: the start and end of its name in `text`, or [`NUMBERED`], or zeros before it is named.
    spans: Vec<(u32, u32)>,
}

const NUMBERED: (u32, u32) = (1, 1);

impl Names {
    pub(crate) fn new(module: &Module) -> Self {
        let names = Self { text: Vec::new(), spans: vec![(0, 0); module.id_limit()] };
        let mut namer = Namer { module, names, taken: FxHashMap::default(), any_numeric: false, draft: Vec::new() };
        module.instructions().for_each(|instruction| namer.visit(instruction));
        namer.names
    }

    /// The name of `id`, unless it is its number.
    #[inline]
    pub(super) fn get(&self, id: Id) -> Option<&[u8]> {
        let &(start, end) = self.spans.get(id.index())?;
        (start != end).then(|| &self.text[start as usize..end as usize])
    }

    /// Writes the name of `id`, without `%`.
    #[inline]
    pub(crate) fn write(&self, id: Id, out: &mut Vec<u8>) {
        match self.get(id) {
            Some(name) => out.extend_from_slice(name),
            None => write_unsigned(id.0.into(), out),
        }
    }
}

struct Namer<'m, 'a> {
    module: &'m Module<'a>,
    names: Names,
    /// Each name, with the next suffix to try when it is wanted again.
    taken: FxHashMap<Box<[u8]>, u32>,
    /// Some name is all digits, and so may be another id's number.
    any_numeric: bool,
    draft: Vec<u8>,
}

impl<'a> Namer<'_, 'a> {
    #[inline]
    fn visit(&mut self, instruction: Instruction<'a>) {
        let (op, result) = (instruction.op(), instruction.result());
        if let Some(result) = result.filter(|_| !op.is_type() && !op.is_constant() && !self.any_numeric) {
            if self.is_unnamed(result) {
                self.names.spans[result.index()] = NUMBERED;
            }
        } else if let Some(result) = result.filter(|result| self.is_unnamed(*result)) {
            self.draft_result(instruction, result);
            self.assign(result);
        } else if op == Op::Name && self.is_unnamed(instruction.id(0)) {
            self.draft.extend(string_bytes(instruction.args_from(1)));
            self.assign(instruction.id(0));
        } else if op == Op::Decorate && Decoration(instruction.arg(1)) == Decoration::BuiltIn {
            let name = look_up(&BUILT_IN_NAMES, instruction.arg(2)).filter(|_| self.is_unnamed(instruction.id(0)));
            if let Some(name) = name {
                self.draft.extend(name.bytes());
                self.assign(instruction.id(0));
            }
        }
    }

    fn is_unnamed(&self, id: Id) -> bool {
        self.names.spans.get(id.index()) == Some(&(0, 0))
    }

    fn draft_result(&mut self, instruction: Instruction<'a>, result: Id) {
        let (draft, width) = (&mut self.draft, instruction.arg(0));
        match instruction.op() {
            Op::TypeInt => {
                let known = [(8, "char"), (16, "short"), (32, "int"), (64, "long")];
                _ = match (look_up(&known, width), instruction.arg(1)) {
                    (Some(name), 0) => write!(draft, "u{name}"),
                    (Some(name), _) => write!(draft, "{name}"),
                    (None, 0) => write!(draft, "u{width}"),
                    (None, _) => write!(draft, "i{width}"),
                };
            }
            Op::TypeFloat => match FloatFormat::name_of(width, instruction.args().get(1).copied()) {
                Some(name) => draft.extend(name.bytes()),
                None => _ = write!(draft, "fp{width}"),
            },
            Op::Constant => {
                self.names.write(instruction.result_type().unwrap_or(result), draft);
                draft.push(b'_');
                if let Some(ty) =
                    self.module.literal_type(instruction).and_then(|ty| NumberType::of(ty.op(), ty.args()))
                {
                    ty.write(instruction.args(), draft);
                }
                draft.iter_mut().filter(|byte| **byte == b'-').for_each(|minus| *minus = b'n');
            }
            op => self.expand(look_up(&RESULT_NAMES, op.0.into()).unwrap_or("{id}"), instruction, result),
        }
    }

    fn expand(&mut self, template: &str, instruction: Instruction<'a>, result: Id) {
        let results = instruction.words().len() - 1 - instruction.args().len();
        for (index, piece) in template.split(['{', '}']).enumerate() {
            let nth = |place: usize| self.module.operands(instruction).nth(results + place);
            match piece.parse().ok().filter(|_| index % 2 == 1).and_then(nth) {
                None if index % 2 == 0 => self.draft.extend(piece.bytes()),
                None => write_unsigned(result.0.into(), &mut self.draft),
                Some(operand) => match (operand.kind.category(), operand.kind.enumerant(operand.word())) {
                    (_, Some(enumerant)) => self.draft.extend(enumerant.name.bytes()),
                    (Category::Id, _) => self.names.write(Id(operand.word()), &mut self.draft),
                    (Category::String, _) => self.draft.extend(string_bytes(operand.words)),
                    _ => write_unsigned(operand.word().into(), &mut self.draft),
                },
            }
        }
    }

    /// Gives `id` the drafted name, made fit for an id and distinct.
    fn assign(&mut self, id: Id) {
        let mut name = std::mem::take(&mut self.draft);
        name.iter_mut().filter(|byte| !byte.is_ascii_alphanumeric()).for_each(|byte| *byte = b'_');
        if name.is_empty() {
            name.push(b'_');
        } else if name.len() > LONGEST {
            name.clear();
            write_unsigned(id.0.into(), &mut name);
        }
        let number =
            (name[0] != b'0' && name[0].is_ascii_digit()).then(|| str::from_utf8(&name).ok()?.parse().ok().map(Id));
        let number = number.flatten();
        if number.is_some_and(|other| self.names.spans.get(other.index()) == Some(&NUMBERED)) {
            self.taken.entry(name.as_slice().into()).or_insert(0);
        }
        if let Some(&first_suffix) = self.taken.get(name.as_slice()) {
            let stem = name.len();
            let is_free = |suffix: &u32| {
                name.truncate(stem);
                name.push(b'_');
                write_unsigned((*suffix).into(), &mut name);
                !self.taken.contains_key(name.as_slice())
            };
            let suffix = (first_suffix..u32::MAX).find(is_free).unwrap_or_default();
            self.taken.insert(name[..stem].into(), suffix + 1);
        } else if number == Some(id) {
            self.names.spans[id.index()] = NUMBERED;
            name.clear();
        }
        if !name.is_empty() {
            self.any_numeric |= number.is_some();
            self.taken.insert(name.as_slice().into(), 0);
            let start = self.names.text.len() as u32;
            self.names.text.append(&mut name);
            self.names.spans[id.index()] = (start, self.names.text.len() as u32);
        }
        self.draft = name;
    }
}

fn look_up(table: &[(u32, &'static str)], key: u32) -> Option<&'static str> {
    table.binary_search_by_key(&key, |row| row.0).ok().map(|index| table[index].1)
}
