//! The SPIR-V front end of the opsmith GPU compiler: [`read`] turns a module of any stage into IR.
//!
//! One pass reads the declarations and notes where each block lies. Each function is then read once, in the order of
//! its structure. `grammars/ir/spirv.json` says which instruction is which operation.
//!
//! # Invariants
//! - No input makes it panic, hang or overflow the stack. It checks what it relies on, and leaves the types of
//!   operands to the SPIR-V validator or the IR verifier.
//! - What the IR has no form for is carried as opaque. Only debug information, hints and unreachable code are dropped.

mod annotations;
mod composite;
mod constants;
mod entry_points;
mod flow;
mod formula;
mod functions;
#[rustfmt::skip]
mod generated;
mod globals;
mod ids;
mod images;
mod instructions;
mod memory;
mod opaque;
mod opencl;
mod sync;
mod types;

use std::fmt;

use opsmith_ir::{self as ir, Diagnostic, Flags, Position};
use opsmith_spirv::{self as spv, Instruction};

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Turns a SPIR-V module into IR.
///
/// # Errors
/// If the module is malformed, or has an opcode that the grammar lacks.
pub fn read(module: &spv::Module) -> Result<ir::Module> {
    translate(Reader::new(module, None))
}

/// Like [`read`], for a module that was assembled: positions are in its text.
pub fn read_assembled(module: &spv::Module, lines: &spv::SourceMap) -> Result<ir::Module> {
    translate(Reader::new(module, Some(lines)))
}

fn translate(mut reader: Reader) -> Result<ir::Module> {
    let bodies = reader.declarations()?;
    let entry_points = reader.entry_points()?;
    for body in &bodies {
        reader.body(body)?;
    }
    reader.finish_entry_points(entry_points);
    Ok(reader.module)
}

/// The state of one translation. Each module of the crate adds the methods for its topic.
struct Reader<'a> {
    source: &'a spv::Module<'a>,
    lines: Option<&'a spv::SourceMap>,
    module: ir::Module,
    ids: ids::Ids,
    annotations: annotations::Annotations<'a>,
    entries: entry_points::Declarations<'a>,
    /// The instructions of every function, and the blocks among them.
    code: Vec<Instruction<'a>>,
    flow: flow::Flow<'a>,
    /// The function being read.
    function: ir::Function,
    is_kernel: bool,
    /// Whether some type is opaque, so that arithmetic must look at its types first.
    has_opaque_types: bool,
    /// The opcode and the offset of the instruction being read.
    subject: (spv::Op, usize),
    position: Position,
    line: Option<Position>,
    /// What its decorations say.
    flags: Flags,
}

impl<'a> Reader<'a> {
    fn new(source: &'a spv::Module<'a>, lines: Option<&'a spv::SourceMap>) -> Self {
        let bound = source.id_limit();
        Self {
            source,
            lines,
            module: ir::Module::default(),
            ids: ids::Ids::new(bound.min(source.words().len())),
            annotations: annotations::Annotations::new(bound),
            entries: entry_points::Declarations::default(),
            code: Vec::with_capacity(source.words().len() / 4),
            flow: flow::Flow::default(),
            function: ir::Function::default(),
            is_kernel: false,
            has_opaque_types: false,
            subject: (spv::Op::Nop, 0),
            position: Position::Unknown,
            line: None,
            flags: Flags::NONE,
        }
    }

    /// Makes `inst` the subject of errors and the origin of new instructions.
    #[inline]
    fn visit(&mut self, inst: Instruction) {
        self.subject = (inst.op(), inst.offset());
        self.position = self.line.unwrap_or_else(|| self.place());
        self.flags = Flags::NONE;
    }

    /// Where the subject stands in the input, whatever source it was compiled from.
    #[inline]
    fn place(&self) -> Position {
        match self.lines.map(|lines| lines.position(self.subject.1)) {
            Some(spv::Position::Text { line, column }) => {
                Position::Text { line: line as u32, column: column.try_into().unwrap_or(0) }
            }
            _ => Position::Word(self.subject.1 as u32),
        }
    }

    #[cold]
    fn error(&self, cause: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(self.place(), format_args!("{}: {cause}", self.subject.0))
    }
}
