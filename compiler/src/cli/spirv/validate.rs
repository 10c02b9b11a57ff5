//! `opsmith validate` for SPIR-V.

use clap::Args;
use opsmith::{Diagnostic, Severity, Source, Target};
use opsmith_spirv::{Limits, ValidateOptions, Version};

use super::Input;
use crate::cli::console::Console;
use crate::cli::{Failure, Result};

// spirv-val's flags, under its names.
#[derive(Args)]
#[command(next_help_heading = "SPIR-V")]
pub(in crate::cli) struct Flags {
    /// A vector in a block need only be aligned as its components are; always so from Vulkan 1.1 on
    #[arg(long)]
    relax_block_layout: bool,
    /// Uniform buffers may be laid out as storage buffers are
    #[arg(long)]
    uniform_buffer_standard_layout: bool,
    /// Everything in a block need only be aligned as its scalars are
    #[arg(long)]
    scalar_block_layout: bool,
    /// The same for blocks in workgroup memory
    #[arg(long)]
    workgroup_scalar_block_layout: bool,
    /// Do not check offsets and strides
    #[arg(long)]
    skip_block_layout: bool,
    /// Logical pointers may be stored, selected, passed and returned freely
    #[arg(long)]
    relax_logical_pointer: bool,
    /// A structure may be stored through a pointer to another with the same members
    #[arg(long)]
    relax_struct_store: bool,
    /// LocalSizeId may be used before Vulkan 1.3
    #[arg(long)]
    allow_localsizeid: bool,
    /// Any image instruction may have an Offset that is not constant
    #[arg(long)]
    allow_offset_texture_operand: bool,
    /// Bit fields, bit counts and reversals may have any width under Vulkan
    #[arg(long)]
    allow_vulkan_32_bit_bitwise: bool,
    /// Only warn of an opcode or an enumerant that the grammar lacks
    #[arg(long)]
    allow_unknown: bool,
    /// Allow what an HLSL compiler makes before it inlines, such as images in structures
    #[arg(long)]
    before_hlsl_legalization: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

/// Declares a flag for each of the [`Limits`].
macro_rules! limit_flags {
    ($($flag:ident => $limit:ident: $help:literal,)*) => {
        #[derive(Args)]
        #[command(next_help_heading = "SPIR-V limits")]
        struct LimitFlags {
            $(#[arg(long, help = $help, value_name = "N", default_value_t = Limits::default().$limit)] $flag: u32,)*
        }

        impl LimitFlags {
            fn set(&self, limits: &mut Limits) {
                $(limits.$limit = self.$flag;)*
            }
        }
    };
}

limit_flags! {
    max_struct_members => struct_members: "Members of one structure",
    max_struct_depth => struct_depth: "Structures within each other",
    max_local_variables => local_variables: "Variables of one function",
    max_global_variables => global_variables: "Variables outside functions",
    max_switch_branches => switch_branches: "Cases of one switch",
    max_function_args => function_args: "Parameters of one function",
    max_control_flow_nesting_depth => control_flow_nesting_depth: "Constructs within each other",
    max_access_chain_indexes => access_chain_indexes: "Indexes of one access chain",
    max_id_bound => id_bound: "The header's bound",
}

impl Flags {
    fn for_library(&self) -> ValidateOptions {
        let mut options = ValidateOptions::default();
        options.relax_block_layout = self.relax_block_layout;
        options.uniform_buffer_standard_layout = self.uniform_buffer_standard_layout;
        options.scalar_block_layout = self.scalar_block_layout;
        options.workgroup_scalar_block_layout = self.workgroup_scalar_block_layout;
        options.skip_block_layout = self.skip_block_layout;
        options.relax_logical_pointer = self.relax_logical_pointer;
        options.relax_struct_store = self.relax_struct_store;
        options.allow_local_size_id = self.allow_localsizeid;
        options.allow_offset_texture_operand = self.allow_offset_texture_operand;
        options.allow_vulkan_32_bit_bitwise = self.allow_vulkan_32_bit_bitwise;
        options.allow_unknown = self.allow_unknown;
        options.before_hlsl_legalization = self.before_hlsl_legalization;
        self.limits.set(&mut options.limits);
        options
    }
}

pub(in crate::cli) fn run(source: &Source, target: Option<&Target>, flags: &Flags, console: &Console) -> Result {
    let target = match target {
        None => &opsmith_spirv::Target::universal(Version::LATEST),
        Some(Target::Spirv(target)) => target,
        Some(other) => return Err(Failure::usage(format!("the input is SPIR-V, and {other} is not a SPIR-V target"))),
    };
    let input = Input::read(source, target.version())?;
    let warnings =
        opsmith_spirv::validate(&input.module()?, target, &flags.for_library()).map_err(|error| input.place(error))?;
    let warning = |warning| {
        let mut diagnostic = Diagnostic::from(input.place(warning)).in_file(source.name());
        diagnostic.severity = Severity::Warning;
        diagnostic
    };
    console.warn(&warnings.into_iter().map(warning).collect::<Vec<_>>())
}
