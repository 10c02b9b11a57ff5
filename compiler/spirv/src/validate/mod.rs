//! The validator: the rules of SPIR-V, of Vulkan and of OpenCL. docs/spirv-validator.md says what it leaves out.
//!
//! One pass checks the module's layout and gathers facts. A second checks each instruction and each function's
//! control flow. What concerns the whole module comes last. Every look-up gives a harmless answer for a wrong id, so
//! no check relies on another having run.

/// Ends the check with a [`Fault`] at a [`Spot`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $spot:expr, $($message:tt)+) => {
        if !$condition {
            return Err($spot.fault(format_args!($($message)+)));
        }
    };
}

mod block_layout;
mod composite;
mod control;
mod cooperative;
mod declarations;
mod decorations;
mod dominators;
mod entry_points;
mod image;
mod instruction;
mod interface;
mod limits;
mod memory;
mod mesh;
mod outline;
pub(crate) mod signature;
mod structure;
mod synchronization;
mod types;

use std::cell::RefCell;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::Names;
use crate::{AddressingModel, Api, Capability, Error, Extension, Id, Instruction, Module, Target, Version};
use decorations::Decorations;
pub use limits::Limits;
use outline::{Block, Function};
use signature::Stages;
use types::Types;

/// What [`validate`] lets pass. The names are those of spirv-val's flags.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ValidateOptions {
    /// A vector in a block need only be aligned as its components are. This is always so from Vulkan 1.1 on.
    pub relax_block_layout: bool,
    /// Uniform buffers may be laid out as storage buffers are.
    pub uniform_buffer_standard_layout: bool,
    /// Everything in a block need only be aligned as its scalars are.
    pub scalar_block_layout: bool,
    /// The same for blocks in workgroup memory.
    pub workgroup_scalar_block_layout: bool,
    /// Offsets and strides are not checked.
    pub skip_block_layout: bool,
    /// Logical pointers may be stored, selected, passed and returned freely.
    pub relax_logical_pointer: bool,
    /// A structure may be stored through a pointer to another with the same members.
    pub relax_struct_store: bool,
    /// LocalSizeId may be used before Vulkan 1.3.
    pub allow_local_size_id: bool,
    /// Any image instruction may have an Offset that is not constant.
    pub allow_offset_texture_operand: bool,
    /// Bit fields, bit counts and reversals may have any width under Vulkan.
    pub allow_vulkan_32_bit_bitwise: bool,
    /// An opcode or an enumerant that the grammar lacks is a warning. An unknown type or constant always is.
    pub allow_unknown: bool,
    /// The module is as an HLSL compiler makes it before inlining: besides what `relax_logical_pointer` and
    /// `allow_offset_texture_operand` let pass, structures and phis may hold images and samplers, and an argument may
    /// point to another structure with the same members.
    pub before_hlsl_legalization: bool,
    /// How large the parts of the module may be.
    pub limits: Limits,
}

/// Checks `module` for `target`, and gives its first error, or else its warnings.
///
/// The target's list of extensions says what a compiler may add, so it plays no part here.
pub fn validate(module: &Module, target: &Target, options: &ValidateOptions) -> Result<Vec<Error>, Error> {
    let mut validator = Validator::new(module, target, options);
    let result = validator.run();
    let warnings = validator.warnings.into_inner();
    if result.is_ok() && warnings.is_empty() {
        return Ok(Vec::new());
    }
    let names = Names::new(module);
    let report = |fault: Fault| match *fault.0 {
        (Spot::Header(word), message) => Error::at_word(word, message),
        (Spot::Operand { offset, word }, message) => {
            Error::about(module, &names, Instruction::new(module.words(), offset), word, message)
        }
    };
    result.map_err(report).map(|()| warnings.into_iter().map(report).collect())
}

type Checked<T = ()> = Result<T, Fault>;

/// A broken rule. Its message gives ids by number.
struct Fault(Box<(Spot, String)>);

/// Where a rule is broken.
#[derive(Debug, Clone, Copy)]
enum Spot {
    Header(usize),
    /// One word of the instruction at `offset`. The first stands for all of it.
    Operand {
        offset: usize,
        word: usize,
    },
}

impl Spot {
    #[cold]
    #[inline(never)]
    fn fault(self, message: fmt::Arguments) -> Fault {
        Fault(Box::new((self, message.to_string())))
    }
}

impl Instruction<'_> {
    fn word(self, word: usize) -> Spot {
        Spot::Operand { offset: self.offset(), word }
    }

    fn whole(self) -> Spot {
        self.word(0)
    }

    fn at_type(self) -> Spot {
        self.word(1)
    }

    fn at(self, arg: usize) -> Spot {
        self.word(self.words().len() - self.args().len() + arg)
    }

    /// Its result, or `%0`.
    fn defined(self) -> Id {
        self.result().unwrap_or(Id(0))
    }
}

/// Something in a function that only some entry points may reach.
#[derive(Debug, Clone, Copy)]
struct Limit {
    spot: Spot,
    subject: &'static str,
    rule: Reach,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Reach {
    Only(Stages),
    OutsideMeshes,
    Derivatives,
    Interlock,
    LooseReconvergence,
}

struct Validator<'m, 'a> {
    module: &'m Module<'a>,
    target: &'m Target,
    options: &'m ValidateOptions,
    version: Version,
    is_vulkan: bool,
    is_shader: bool,
    addressing: AddressingModel,
    capabilities: FxHashSet<Capability>,
    extensions: FxHashSet<Extension>,
    types: Types,
    decorations: Decorations<'a>,
    /// By id: where a value or a label is defined. See [`outline::home`].
    homes: Vec<u32>,
    /// The ids that an unknown opcode seems to define.
    unknown_ids: FxHashSet<Id>,
    /// The offset of each pointer type's `OpTypeForwardPointer`.
    forward_pointers: FxHashMap<Id, usize>,
    entry_points: Vec<Instruction<'a>>,
    modes: Vec<Instruction<'a>>,
    global_variables: Vec<Instruction<'a>>,
    functions: Vec<Function<'a>>,
    blocks: Vec<Block<'a>>,
    /// Those of the function that is being checked.
    limits: RefCell<Vec<Limit>>,
    warnings: RefCell<Vec<Fault>>,
}

impl<'m, 'a> Validator<'m, 'a> {
    fn new(module: &'m Module<'a>, target: &'m Target, options: &'m ValidateOptions) -> Self {
        Self {
            module,
            target,
            options,
            version: module.header().version,
            is_vulkan: matches!(target.api(), Api::Vulkan(_)),
            is_shader: false,
            addressing: AddressingModel::Logical,
            capabilities: FxHashSet::default(),
            extensions: FxHashSet::default(),
            types: Types::new(module.id_limit()),
            decorations: Decorations::default(),
            homes: vec![0; module.id_limit()],
            unknown_ids: FxHashSet::default(),
            forward_pointers: FxHashMap::default(),
            entry_points: Vec::new(),
            modes: Vec::new(),
            global_variables: Vec::new(),
            functions: Vec::new(),
            blocks: Vec::new(),
            limits: RefCell::default(),
            warnings: RefCell::default(),
        }
    }

    fn run(&mut self) -> Checked {
        let (version, target) = (self.version, self.target);
        ensure!(version.is_known(), Spot::Header(1), "there is no SPIR-V {version}");
        ensure!(
            version <= target.version(),
            Spot::Header(1),
            "this is SPIR-V {version}, and {target} takes up to {}",
            target.version()
        );
        self.outline()?;
        self.check_totals()?;
        let uses = self.check_instructions()?;
        self.check_decorations()?;
        self.check_block_layouts()?;
        self.check_entry_points(&uses)
    }

    fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    fn is_opencl(&self) -> bool {
        matches!(self.target.api(), Api::OpenCl(_))
    }

    fn limit(&self, spot: Spot, subject: &'static str, rule: Reach) {
        let mut limits = self.limits.borrow_mut();
        if limits.iter().all(|limit| limit.rule != rule) {
            limits.push(Limit { spot, subject, rule });
        }
    }

    /// Reports what the grammar lacks: as a warning if it may pass, and otherwise as an error.
    fn unknown(&self, spot: Spot, what: fmt::Arguments, may_pass: bool) -> Checked {
        ensure!(may_pass || self.options.allow_unknown, spot, "the grammar has no {what}");
        self.warn(spot, format_args!("the grammar has no {what}, so this is not checked"));
        Ok(())
    }

    fn warn(&self, spot: Spot, message: fmt::Arguments) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < 100 {
            warnings.push(spot.fault(message));
        }
    }
}
