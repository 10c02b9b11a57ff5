//! The SPIR-V back end of the opsmith GPU compiler: [`compile`] turns IR into a validated module.
//!
//! A shader's byte offsets first become access chains (`pointers`). Each function is then walked once: rules in
//! `grammars/rules/spirv` select what computes a value, and the rest is written here.
//!
//! # Invariants
//! - SPIR-V tells apart what the IR does not: signedness, layout and pointees. Every value has a `forms::Form` that
//!   says these, and is converted only where a use needs another.
//! - No capability or extension is declared by hand, but for the environment's own: the tables say what is needed.
//! - Emitting never stops halfway. The first refusal is kept, and returned in place of the module.

mod code;
mod composite;
mod constants;
mod entry_points;
mod flow;
mod forms;
mod functions;
#[rustfmt::skip]
mod generated {
    pub(crate) mod names;
    pub(crate) mod select;
}
mod globals;
mod images;
mod kernel_layout;
mod memory;
mod opaque;
mod pointers;
mod profile;
mod rules;
mod sync;
mod types;
mod values;

use std::fmt;

use opsmith_ir::{self as ir, Arena, Diagnostic, Flags, Function, FunctionId, Global, GlobalId, Pool, Position};
use opsmith_spirv::{self as spv, Target};

use profile::Profile;

/// How to compile.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// With a name for the input, line information is kept. Positions in the input's own text are given that name.
    pub lines: Option<String>,
    /// Avoids what the SPIRV-LLVM translator cannot read: pointers are compared as integers.
    pub translator_compatibility: bool,
    /// The specialization constants that were given values. All others are declared, used or not.
    pub specialized: Vec<u32>,
}

/// A validated module.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Output {
    /// Its words.
    pub words: Vec<u32>,
    /// How many instructions they are.
    pub instructions: usize,
    /// What the validator had to pass over.
    pub warnings: Vec<Diagnostic>,
}

/// Compiles verified IR for `target`. The module is legalized in place, and is of no further use.
///
/// # Errors
/// If the target lacks something that the module needs.
pub fn compile(module: &mut ir::Module, target: &Target, options: &Options) -> Result<Output, Diagnostic> {
    let profile = Profile::new(module, target)?;
    pointers::legalize(module, &profile)?;
    let expressions = constants::Expressions::new(&module.pool);
    let mut pointees = forms::Pointees::default();
    let mut builder = loop {
        let builder = Context::new(module, &profile, options, &expressions, &mut pointees).module();
        // A logical pointer's type may show only after it was needed, as when the pointer starts as null.
        if !pointees.has_learnt() {
            break builder?;
        }
    };
    let refusal = |error: spv::Error| Diagnostic::new(Position::Unknown, error.message());
    builder.declare_needs(&profile.target).map_err(refusal)?;
    let words = builder.finish().map_err(refusal)?;
    checked(words, &profile.target)
}

fn checked(words: Vec<u32>, target: &Target) -> Result<Output, Diagnostic> {
    let describe = |error: &spv::Error| match error.instruction() {
        Some(instruction) => format!("{}, in `{}`", error.message(), instruction.trim()),
        None => error.message().to_owned(),
    };
    let invalid = |error| {
        Diagnostic::new(Position::Unknown, format!("the output would be invalid for {target}: {}", describe(&error)))
    };
    let module = spv::Module::parse(&words).map_err(invalid)?;
    let mut rules = spv::ValidateOptions::default();
    (rules.scalar_block_layout, rules.workgroup_scalar_block_layout, rules.allow_unknown) = (true, true, true);
    let warnings = spv::validate(&module, target, &rules).map_err(invalid)?;
    let warnings = warnings.iter().map(|warning| Diagnostic::new(Position::Unknown, describe(warning))).collect();
    Ok(Output { instructions: module.instructions().count(), words, warnings })
}

/// The state of writing one module. Each module of the crate adds the methods for its topic.
struct Context<'a> {
    pool: &'a mut Pool,
    globals: &'a Arena<GlobalId, Global>,
    functions: &'a Arena<FunctionId, Function>,
    entry_points: &'a [ir::EntryPoint],
    constant_names: &'a [(ir::Value, String)],
    files: &'a [String],
    declared: &'a ir::SpirvDeclarations,
    profile: &'a Profile,
    options: &'a Options,
    out: spv::Builder,
    types: types::Types,
    pointees: &'a mut forms::Pointees,
    constants: constants::Constants<'a>,
    variables: globals::Variables,
    function_ids: Arena<FunctionId, functions::Signature>,
    /// The function being written, and its code so far.
    function: &'a Function,
    body: functions::Body,
    code: code::Code,
    flow: flow::Flow,
    /// The flags and the position of the instruction being written.
    flags: Flags,
    position: Position,
    /// Whether some kernel arithmetic may not be fused.
    forbids_contraction: bool,
    refusal: Option<Diagnostic>,
}

impl<'a> Context<'a> {
    fn new(
        module: &'a mut ir::Module,
        profile: &'a Profile,
        options: &'a Options,
        expressions: &'a constants::Expressions,
        pointees: &'a mut forms::Pointees,
    ) -> Self {
        Self {
            pool: &mut module.pool,
            globals: &module.globals,
            functions: &module.functions,
            entry_points: &module.entry_points,
            constant_names: &module.constant_names,
            files: &module.files,
            declared: &module.spirv,
            profile,
            options,
            out: spv::Builder::new(profile.target.version()),
            types: types::Types::default(),
            pointees,
            constants: constants::Constants::new(expressions),
            variables: globals::Variables::new(module.globals.len()),
            function_ids: Arena::default(),
            function: &expressions.function,
            body: functions::Body::default(),
            code: code::Code::default(),
            flow: flow::Flow::default(),
            flags: Flags::NONE,
            position: Position::Unknown,
            forbids_contraction: false,
            refusal: None,
        }
    }

    fn module(mut self) -> Result<spv::Builder, Diagnostic> {
        self.profile.declare(self.declared, &mut self.out);
        self.declare_interface();
        self.declare_functions();
        for function in self.functions.keys() {
            self.write_function(function);
        }
        self.declare_entry_points();
        self.refusal.map_or(Ok(self.out), Err)
    }

    #[cold]
    fn refuse(&mut self, cause: impl fmt::Display) {
        self.refusal.get_or_insert_with(|| Diagnostic::new(self.position, cause));
    }

    fn type_name(&self, ty: ir::Type) -> String {
        ir::text::type_name(self.pool, ty)
    }
}
