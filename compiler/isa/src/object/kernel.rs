//! Code objects from a compiler's kernels.

use object::elf;
use rustc_hash::FxHashSet;

use super::descriptor::accum_offset;
use super::generated::CODE_ENDS;
use super::unit::{DESCRIPTOR_SUFFIX, Definition, Location, Relocation, RelocationKind, Section, Symbol, Unit};
use super::{
    Argument, ArgumentKind, Descriptor, Error, Field, FloatMode, Header, Input, Inputs, KernelMetadata, Metadata,
    SectionKind, Settings, reserved_sgprs, total_vgprs,
};
use crate::occupancy::{self, Resources};
use crate::{Feature, Inst, Opcode, Role, Target, encode};

// The unit's sections.
const CODE: usize = 0;
const DESCRIPTORS: usize = 1;
const DATA: usize = 2;

const DATA_ALIGN: usize = 64;
/// The unit of [`Field::InstPrefSize`].
const PREFETCH_BYTES: usize = 128;

/// What some processors need after the last instruction, since they fetch ahead.
pub(crate) struct CodeEnd {
    pub(crate) opcode: Opcode,
    pub(crate) line_bytes: usize,
    pub(crate) lines: usize,
    /// One bit for each processor.
    pub(crate) processors: u128,
}

/// A kernel to [`write()`]: its code, and what the code needs. Granules, reserved registers, padding, the descriptor
/// and the metadata follow from it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Kernel {
    /// The name that a runtime finds it by.
    pub name: String,
    /// Its instructions.
    pub code: Vec<u32>,
    /// Its arguments, by rising offset.
    pub arguments: Vec<Argument>,
    /// The only workgroup size that it may be launched with.
    pub group_size: Option<[u32; 3]>,
    /// The most work-items in a workgroup, if there is no `group_size`.
    pub max_group_size: u32,
    /// The highest VGPR that it uses, plus one.
    pub vgprs: u32,
    /// The highest AGPR that it uses, plus one.
    pub agprs: u32,
    /// The highest numbered SGPR that it uses, plus one.
    pub sgprs: u32,
    /// Whether it uses VCC.
    pub uses_vcc: bool,
    /// Whether it uses FLAT_SCRATCH.
    pub uses_flat_scratch: bool,
    /// Bytes of LDS for a workgroup.
    pub lds_bytes: u32,
    /// Bytes of scratch for each lane. Any at all turn [`Input::ScratchWaveOffset`] on.
    pub scratch_bytes: u32,
    /// How many SGPRs were spilled, for tools to show.
    pub sgpr_spills: u32,
    /// How many VGPRs were spilled, for tools to show.
    pub vgpr_spills: u32,
    /// What it finds in SGPRs, at the places that [`Inputs::layout`] gives.
    pub inputs: Inputs,
    /// How many axes of the work-item's id it finds in VGPRs: 1 to 3.
    pub workitem_id_axes: u32,
    /// The float settings that it starts with.
    pub float_mode: FloatMode,
    /// Whether a workgroup may spread over a pair of compute units, where there are pairs.
    pub wgp_mode: bool,
    /// Constants. They are aligned to 64 bytes, and placed after all code.
    pub data: Vec<u8>,
    /// The literals of `code` that lead to `data`.
    pub data_references: Vec<DataReference>,
}

/// Literals that are added to the result of `s_getpc_b64` to reach a kernel's constants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DataReference {
    /// The index of the word after `s_getpc_b64`.
    pub pc: usize,
    /// The index of the word for the low half of the distance.
    pub low: usize,
    /// The index of the word for the high half, which is always 0.
    pub high: Option<usize>,
    /// The byte of the constants that is reached.
    pub offset: u32,
}

impl Kernel {
    /// A kernel with no arguments, no input but the work-item's x, and no registers counted yet.
    pub fn new(name: impl Into<String>, code: Vec<u32>) -> Self {
        Self {
            name: name.into(),
            code,
            arguments: Vec::new(),
            group_size: None,
            max_group_size: 1024,
            vgprs: 0,
            agprs: 0,
            sgprs: 0,
            uses_vcc: true,
            uses_flat_scratch: false,
            lds_bytes: 0,
            scratch_bytes: 0,
            sgpr_spills: 0,
            vgpr_spills: 0,
            inputs: Inputs::default(),
            workitem_id_axes: 1,
            float_mode: FloatMode::default(),
            wgp_mode: false,
            data: Vec::new(),
            data_references: Vec::new(),
        }
    }

    /// Asks for a hidden argument, unless that was done before, and returns its offset. The explicit arguments must
    /// all be there. Returns `None` for a kind that is not hidden.
    pub fn push_hidden(&mut self, kind: ArgumentKind) -> Option<u32> {
        let (offset, size) = kind.hidden_slot()?;
        let offset = self.explicit_bytes().next_multiple_of(8) + offset;
        if let Err(index) = self.arguments.binary_search_by_key(&offset, |argument| argument.offset) {
            self.arguments.insert(index, Argument::new(kind, offset, size));
        }
        Some(offset)
    }

    /// What it takes of a compute unit, with the registers of its inputs and the reserved SGPRs.
    pub fn resources(&self, target: Target) -> Resources {
        let reserved = reserved_sgprs(target, self.uses_vcc, self.uses_flat_scratch);
        let sized = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
        Resources {
            vgprs: total_vgprs(target.processor, self.plain_vgprs(target), self.agprs),
            sgprs: self.numbered_sgprs(target).saturating_add(reserved),
            lds_bytes: self.lds_bytes,
            group_size: self.group_size.map_or(self.max_group_size, sized),
            wgp_mode: self.wgp_mode,
        }
    }

    fn descriptor_name(&self) -> String {
        format!("{}{DESCRIPTOR_SUFFIX}", self.name)
    }

    fn all_inputs(&self) -> Inputs {
        if self.scratch_bytes > 0 { self.inputs.with(Input::ScratchWaveOffset) } else { self.inputs }
    }

    fn plain_vgprs(&self, target: Target) -> u32 {
        self.vgprs.max(if target.has(Feature::PackedTid) { 1 } else { self.workitem_id_axes })
    }

    fn numbered_sgprs(&self, target: Target) -> u32 {
        self.sgprs.max(self.all_inputs().layout(target).sgprs)
    }

    fn explicit_bytes(&self) -> u32 {
        self.arguments.iter().filter(|argument| !argument.kind.is_hidden()).map(Argument::end).max().unwrap_or(0)
    }

    fn argument_bytes(&self) -> u32 {
        let round_up = |bytes: u32, align| bytes.div_ceil(align).saturating_mul(align);
        let has_hidden = self.arguments.iter().any(|argument| argument.kind.is_hidden());
        let standard = round_up(self.explicit_bytes(), 8).saturating_add(ArgumentKind::HIDDEN_BYTES);
        let end = round_up(self.arguments.iter().map(Argument::end).max().unwrap_or(0), 4);
        if has_hidden { end.max(standard) } else { end }
    }

    fn check(&self, target: Target) -> Result<(), String> {
        if self.name.is_empty() || self.name.contains('\0') {
            return Err("a name must not be empty or hold a zero byte".into());
        }
        if !(1..=3).contains(&self.workitem_id_axes) {
            return Err(format!("a work-item's id has 1 to 3 axes, not {}", self.workitem_id_axes));
        }
        let (limits, resources) = (occupancy::limits(target), self.resources(target));
        for (what, needed, limit) in [
            ("work-items in a workgroup", resources.group_size, limits.group_size),
            ("bytes of LDS", self.lds_bytes, limits.lds_bytes),
            ("bytes of scratch a lane", self.scratch_bytes, limits.scratch_bytes),
            ("VGPRs", self.vgprs, limits.vgprs),
            ("AGPRs", self.agprs, target.processor.limits().addressable_agprs),
            ("SGPRs", self.sgprs, target.processor.limits().addressable_sgprs),
        ] {
            if needed > limit {
                return Err(format!("it needs {needed} {what}, and {} allows {limit}", target.processor));
            }
        }
        if resources.group_size == 0 {
            return Err("its workgroup is empty".into());
        }
        let is_inside = |reference: &DataReference| {
            reference.pc.max(reference.low).max(reference.high.unwrap_or(0)) < self.code.len()
                && reference.offset as usize <= self.data.len()
        };
        if !self.data_references.iter().all(is_inside) {
            return Err("a reference to its constants lies outside its code or its constants".into());
        }
        Ok(())
    }

    pub(super) fn descriptor(&self, target: Target) -> Result<Descriptor, String> {
        self.check(target)?;
        let (inputs, mode) = (self.all_inputs(), self.float_mode);
        let prefetched = (4 * self.code.len()).div_ceil(PREFETCH_BYTES) as u32;
        let mut settings = Settings::default();
        for input in Input::ALL {
            settings.set(input.field(target), inputs.contains(input));
        }
        for (field, value) in [
            (Field::GroupSegmentFixedSize, self.lds_bytes),
            (Field::PrivateSegmentFixedSize, self.scratch_bytes),
            (Field::KernargSize, self.argument_bytes()),
            (Field::UserSgprCount, inputs.layout(target).user_sgprs),
            (Field::SystemVgprWorkitemId, self.workitem_id_axes - 1),
            (Field::NextFreeVgpr, self.resources(target).vgprs),
            (Field::NextFreeSgpr, self.numbered_sgprs(target)),
            (Field::AccumOffset, accum_offset(self.plain_vgprs(target))),
            (Field::ReserveVcc, self.uses_vcc.into()),
            (Field::ReserveFlatScratch, self.uses_flat_scratch.into()),
            (Field::FloatRoundMode32, mode.round_32 as u32),
            (Field::FloatRoundMode1664, mode.round_16_64 as u32),
            (Field::FloatDenormMode32, mode.denormals_32 as u32),
            (Field::FloatDenormMode1664, mode.denormals_16_64 as u32),
            (Field::IeeeMode, mode.ieee.into()),
            (Field::Dx10Clamp, mode.dx10_clamp.into()),
            (Field::WorkgroupProcessorMode, self.wgp_mode.into()),
            (Field::InstPrefSize, prefetched.min(Field::InstPrefSize.max(target.processor))),
        ] {
            settings.set(field, value);
        }
        Descriptor::new(target, &settings).map_err(|(_, cause)| cause)
    }

    fn metadata(&self, target: Target) -> KernelMetadata {
        let resources = self.resources(target);
        // No argument is aligned to more than divides both its offset and its size, and runtimes give 16 bytes.
        let align = |argument: &Argument| 1 << (argument.offset | argument.size | 16).trailing_zeros();
        KernelMetadata {
            agpr_count: (target.processor.limits().addressable_agprs > 0).then_some(self.agprs),
            args: self.arguments.clone(),
            group_segment_fixed_size: self.lds_bytes,
            kernarg_segment_align: self.arguments.iter().map(align).fold(4, u32::max),
            kernarg_segment_size: self.argument_bytes(),
            max_flat_workgroup_size: resources.group_size,
            name: self.name.clone(),
            private_segment_fixed_size: self.scratch_bytes,
            reqd_workgroup_size: self.group_size,
            sgpr_count: resources.sgprs,
            sgpr_spill_count: self.sgpr_spills,
            symbol: self.descriptor_name(),
            uses_dynamic_stack: false,
            vgpr_count: resources.vgprs,
            vgpr_spill_count: self.vgpr_spills,
            wavefront_size: target.wave.lanes(),
            workgroup_processor_mode: Field::WorkgroupProcessorMode
                .exists_on(target.processor)
                .then_some(self.wgp_mode.into()),
        }
    }

    fn add_to(&self, unit: &mut Unit, descriptor: &Descriptor) {
        let symbol = self.add_code(unit, &self.name);
        let at = end_of(unit, DESCRIPTORS);
        let name = unit.add_symbol(Symbol::local(self.descriptor_name(), Definition::At(at)));
        unit.describe(symbol, name, at);
        unit.sections[DESCRIPTORS].bytes.extend(descriptor.to_bytes());
    }

    /// Adds its code and constants, and gives the symbol of its entry.
    pub(super) fn add_code(&self, unit: &mut Unit, name: &str) -> usize {
        let code = &mut unit.sections[CODE].bytes;
        let size = code.len().next_multiple_of(Descriptor::ENTRY_ALIGN as usize);
        pad(code, size, filler(Opcode::SNop, unit.header.target));
        let entry = end_of(unit, CODE);
        unit.sections[CODE].bytes.extend(self.code.iter().flat_map(|word| word.to_le_bytes()));
        let symbol = Symbol::local(name, Definition::At(entry));
        let size = 4 * self.code.len() as u64;
        let symbol = unit.add_symbol(Symbol { size, kind: elf::STT_FUNC, binding: elf::STB_GLOBAL, ..symbol });
        if !(self.data.is_empty() && self.data_references.is_empty()) {
            self.add_data(unit, entry);
        }
        symbol
    }

    fn add_data(&self, unit: &mut Unit, entry: Location) {
        if unit.sections.len() == DATA {
            unit.sections.push(Section::new(".data.rel.ro", SectionKind::Writable, DATA_ALIGN as u64));
        }
        let data = &mut unit.sections[DATA].bytes;
        data.resize(data.len().next_multiple_of(DATA_ALIGN), 0);
        let symbol = unit.add_symbol(Symbol::local("", Definition::At(end_of(unit, DATA))));
        unit.sections[DATA].bytes.extend_from_slice(&self.data);
        for reference in &self.data_references {
            for (kind, word) in
                [(RelocationKind::Rel32Lo, Some(reference.low)), (RelocationKind::Rel32Hi, reference.high)]
            {
                let Some(word) = word else { continue };
                // A relocation counts from its own field, and the code from the program counter.
                let addend = i64::from(reference.offset) + 4 * (word as i64 - reference.pc as i64);
                unit.relocations.push(Relocation { at: entry.plus(4 * word as u64), kind, symbol, addend });
            }
        }
    }
}

fn end_of(unit: &Unit, section: usize) -> Location {
    Location { section, offset: unit.sections[section].size() }
}

impl Unit {
    /// A unit with the sections that kernels are added to.
    pub(super) fn for_kernels(header: Header) -> Self {
        let mut unit = Self::new(header);
        unit.sections.push(Section::new(".text", SectionKind::Code, Descriptor::ENTRY_ALIGN));
        unit.sections.push(Section::new(".rodata", SectionKind::ReadOnly, Descriptor::SIZE as u64));
        unit
    }

    pub(super) fn end_code(&mut self) {
        let target = self.header.target;
        if let Some(end) = CODE_ENDS.iter().find(|end| end.processors >> target.processor.index() & 1 != 0) {
            let code = &mut self.sections[CODE].bytes;
            let size = code.len().next_multiple_of(end.line_bytes) + end.lines * end.line_bytes;
            pad(code, size, filler(end.opcode, target));
        }
    }
}

/// The bytes of an instruction that fills gaps in code.
pub(crate) fn filler(opcode: Opcode, target: Target) -> [u8; 4] {
    let inst = Inst::new(opcode);
    let code = encode(&inst, target).or_else(|_| encode(&inst.with(Role::Simm16, 0), target));
    code.expect("regen checks that the processor has it").words()[0].to_le_bytes()
}

fn pad(code: &mut Vec<u8>, size: usize, word: [u8; 4]) {
    code.extend(word.iter().cycle().take(size - code.len()));
}

/// Makes a loadable code object: version 5, or 6 for a generic target.
///
/// ```
/// use opsmith_isa::object::{self, CodeObject, Kernel};
/// use opsmith_isa::{Target, encode, parse};
///
/// let target: Target = "gfx1100".parse()?;
/// let end = encode(&parse("s_endpgm", target)?, target)?;
/// let bytes = object::write(target, &[Kernel::new("idle", end.words().to_vec())])?;
/// assert_eq!(CodeObject::read(&bytes)?.kernels()[0].name, "idle");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write(target: Target, kernels: &[Kernel]) -> Result<Vec<u8>, Error> {
    let mut unit = Unit::for_kernels(Header::hsa(target));
    let entries: Vec<_> = kernels.iter().map(|kernel| kernel.metadata(target)).collect();
    let mut names = FxHashSet::default();
    for (kernel, entry) in kernels.iter().zip(&entries) {
        let fault = |cause| Error::Kernel { name: kernel.name.clone(), cause };
        if !(names.insert(&entry.name) && names.insert(&entry.symbol)) {
            return Err(fault("another kernel takes the same symbol".into()));
        }
        kernel.add_to(&mut unit, &kernel.descriptor(target).map_err(fault)?);
    }
    unit.end_code();
    let metadata =
        Metadata { kernels: entries, printf: Vec::new(), target: Some(unit.header.triple()), version: [1, 2] };
    unit.sections.push(Section::metadata(&metadata.encode()));
    Ok(unit.link()?.bytes)
}
