//! Checks a code object: its descriptors against the processor and the metadata, and its code against both.

mod code;

use std::fmt;

use object::elf;
use rustc_hash::FxHashSet;

use crate::object::{CodeObject, Descriptor, Error, Field, Input, KernelMetadata, LoadedKernel, Os, SectionKind};
use crate::{Target, occupancy};

/// Something that is wrong with a code object.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Problem {
    /// The kernel or function that it is in.
    pub function: Option<String>,
    /// The distance in bytes from that function's start to the instruction.
    pub offset: Option<i64>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.function, self.offset) {
            (Some(name), Some(offset)) => {
                write!(f, "at `{name}`{}{:#x}: ", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs())?;
            }
            (Some(name), None) => write!(f, "in `{name}`: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self { function: None, offset: None, message: error.to_string() }
    }
}

/// Everything that is wrong with a code object: nothing, if it is sound. Waits and hazards are not checked here.
pub fn validate(bytes: &[u8]) -> Vec<Problem> {
    CodeObject::read(bytes).map_or_else(|error| vec![error.into()], |object| object.validate())
}

impl CodeObject {
    /// Everything that is wrong with it: nothing, if it is sound. Waits and hazards are not checked here.
    pub fn validate(&self) -> Vec<Problem> {
        let whole = self.metadata_faults().into_iter().map(|message| Problem { function: None, offset: None, message });
        let mut problems: Vec<_> = whole.collect();
        let mut walker = code::Walker::new(self);
        for kernel in self.kernels() {
            let problem = |message| Problem { function: Some(kernel.name.clone()), offset: None, message };
            problems.extend(descriptor_faults(kernel).into_iter().map(problem));
            problems.extend(kernel.metadata.iter().flat_map(|it| disagreements(kernel, it)).map(problem));
            walker.walk(&kernel.name, kernel.entry, kernel.code_bytes, Some(&kernel.descriptor), &mut problems);
        }
        let mut starts: FxHashSet<_> = self.kernels().iter().map(|kernel| kernel.entry).collect();
        let pipeline = self.pipeline().map_err(|error| problems.push(error.into()));
        if let Ok(Some(pipeline)) = pipeline {
            problems.extend(pipeline.problems());
            for kernel in pipeline.shaders.iter().map(|shader| &shader.kernel) {
                starts.insert(kernel.entry);
                walker.walk(&kernel.name, kernel.entry, kernel.code_bytes, Some(&kernel.descriptor), &mut problems);
            }
        }
        for symbol in self.unit.symbols.iter().filter(|symbol| symbol.kind == elf::STT_FUNC) {
            if let Some(start) = symbol.location().map(|at| self.unit.address(at)).filter(|&start| starts.insert(start))
            {
                walker.walk(&symbol.name, start, symbol.size, None, &mut problems);
            }
        }
        // Code without any symbol starts at the start of its section.
        for section in
            self.sections().iter().filter(|it| starts.is_empty() && it.kind == SectionKind::Code && it.size > 0)
        {
            walker.walk(&section.name, section.address, section.size, None, &mut problems);
        }
        problems
    }

    fn metadata_faults(&self) -> Vec<String> {
        let mut faults = Vec::new();
        if self.unit.header.os != Os::Hsa {
            return faults;
        }
        for kernel in self.kernels().iter().filter(|kernel| kernel.metadata.is_none()) {
            faults.push(format!("the metadata has no entry for `{}`, so no runtime can launch it", kernel.name));
        }
        let Some(metadata) = self.metadata() else { return faults };
        let exported = self.unit.symbols.iter().filter(|symbol| symbol.is_exported() && symbol.location().is_some());
        let exported: FxHashSet<_> = exported.map(|symbol| &symbol.name).collect();
        for kernel in metadata.kernels.iter().filter(|kernel| !exported.contains(&kernel.symbol)) {
            faults.push(format!(
                "the metadata names the descriptor `{}`, which the object does not export",
                kernel.symbol
            ));
        }
        let own = self.target();
        let is_own = |triple: &&String| {
            let target = triple.splitn(5, '-').nth(4).and_then(|id| id.parse::<Target>().ok());
            target.is_some_and(|target| own.merge(target).is_some())
        };
        if let Some(triple) = metadata.target.as_ref().filter(|triple| !is_own(triple)) {
            faults.push(format!("the metadata is for `{triple}`, and the header for {own}"));
        }
        faults
    }
}

/// Collects the message of each condition that does not hold.
macro_rules! require {
    ($($holds:expr => $message:literal,)*) => {{
        let mut faults = Vec::new();
        $(
            let holds: bool = $holds;
            if !holds {
                faults.push(format!($message));
            }
        )*
        faults
    }};
}

fn descriptor_faults(kernel: &LoadedKernel) -> Vec<String> {
    let (descriptor, processor) = (&kernel.descriptor, kernel.target.processor);
    let (user, filled) = (descriptor.get(Field::UserSgprCount), descriptor.filled_user_sgprs());
    let (lds, scratch) = (descriptor.get(Field::GroupSegmentFixedSize), descriptor.get(Field::PrivateSegmentFixedSize));
    let occupancy::Limits { lds_bytes, scratch_bytes, .. } = occupancy::limits(kernel.target);
    let (vgprs, most_user) = (descriptor.vgprs(), processor.limits().max_user_sgprs);
    let wave = descriptor.wave();
    let (lanes, accum_offset) = (wave.lanes(), descriptor.accum_offset().unwrap_or(0));
    require! {
        kernel.entry.is_multiple_of(Descriptor::ENTRY_ALIGN) => "its code does not start at a multiple of 256 bytes",
        kernel.descriptor_address.is_multiple_of(Descriptor::SIZE as u64) => "its descriptor is not aligned to 64 bytes",
        processor.supports_wave(wave) => "{processor} has no waves of {lanes} lanes",
        user >= filled => "its inputs take {filled} user SGPRs, and its descriptor counts {user}",
        user <= most_user => "it asks for {user} user SGPRs, and {processor} has {most_user}",
        descriptor.workitem_id_axes() <= 3 => "it asks for a fourth axis of the work-item's id",
        lds <= lds_bytes => "it asks for {lds} bytes of LDS, and {processor} allows {lds_bytes}",
        scratch <= scratch_bytes => "it asks for {scratch} bytes of scratch a lane, and {processor} allows {scratch_bytes}",
        scratch == 0 || descriptor.inputs().contains(Input::ScratchWaveOffset) => "it has {scratch} bytes of scratch, but does not turn scratch on",
        accum_offset <= vgprs => "its AGPRs start at {accum_offset}, past the {vgprs} registers that it allocates",
    }
}

fn disagreements(kernel: &LoadedKernel, metadata: &KernelMetadata) -> Vec<String> {
    let descriptor = &kernel.descriptor;
    let (arguments_size, most) = (metadata.kernarg_segment_size, metadata.max_flat_workgroup_size);
    let (limit, used, vgprs) = (occupancy::limits(kernel.target).group_size, metadata.vgpr_count, descriptor.vgprs());
    let resources = kernel.resources();
    let (size, is_fixed) = (resources.group_size, kernel.group_size().is_some());
    let mut faults = require! {
        (1..=limit).contains(&most) => ".max_flat_workgroup_size is {most}, and must be from 1 to {limit}",
        !is_fixed || (1..=most).contains(&size) => ".reqd_workgroup_size is {size} work-items, and .max_flat_workgroup_size {most}",
        !is_fixed || occupancy::waves_per_simd(kernel.target, &resources) > 0 => "a workgroup of {size} does not fit on a compute unit with its registers and LDS",
        metadata.kernarg_segment_align.is_power_of_two() => ".kernarg_segment_align is not a power of two",
        used <= vgprs => ".vgpr_count is {used}, and the descriptor allocates {vgprs}",
    };
    // A descriptor may leave the size of the arguments open, as 0.
    let described_arguments =
        Some(descriptor.get(Field::KernargSize)).filter(|&size| size != 0).unwrap_or(arguments_size);
    for (key, stated, described) in [
        (".group_segment_fixed_size", metadata.group_segment_fixed_size, descriptor.get(Field::GroupSegmentFixedSize)),
        (
            ".private_segment_fixed_size",
            metadata.private_segment_fixed_size,
            descriptor.get(Field::PrivateSegmentFixedSize),
        ),
        (".kernarg_segment_size", arguments_size, described_arguments),
        (".wavefront_size", metadata.wavefront_size, kernel.target.wave.lanes()),
    ] {
        if stated != described {
            faults.push(format!("{key} is {stated} in the metadata, and {described} in the descriptor"));
        }
    }
    let mut arguments: Vec<_> = metadata.args.iter().collect();
    arguments.sort_by_key(|argument| (argument.offset, argument.size));
    let mut free = 0;
    for argument in arguments {
        let (offset, end) = (argument.offset, argument.end());
        faults.extend(require! {
            offset >= free => "the argument at offset {offset} overlaps the one before it",
            end <= arguments_size => "the argument at offset {offset} ends after the {arguments_size} bytes of the segment",
        });
        free = end;
    }
    faults
}
