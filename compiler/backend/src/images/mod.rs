//! Brings image operations down to what a texture unit does: [`Request`]s of scalars, on named descriptors.
//!
//! Handles, projection, lists of offsets, texel pointers and texels that are not 32 bits wide go no further.

mod coordinates;
mod handles;

use opsmith_ir::{
    Arena, Attribute, Builder, Diagnostic, Dim, Flags, Function, Global, GlobalId, ImageType, ImageUse, Inst, Module,
    Op, Ordering, Region, Scope, Signedness, Sync, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::words;
pub use crate::words::{math, scalars};
pub use handles::{Descriptor, element_of};

/// One access to an image, or a question about it.
#[derive(Debug, Clone)]
pub struct Request {
    /// An image operation other than `texel_pointer`, or an atomic one that is no plain load or store.
    pub op: Op,
    /// `coherent`, `volatile` and `nontemporal`, from the instruction and from its variable.
    pub flags: Flags,
    pub ty: ImageType,
    pub image: Descriptor,
    pub sampler: Option<Descriptor>,
    /// With a sampler, an `f32` for each axis, or for a cube s and t in [1, 2]. Otherwise an `i32` for each axis, offset
    /// already; a cube is then a 2D array.
    pub coordinates: Vec<Value>,
    /// Of the coordinates' type, and a whole number.
    pub layer: Option<Value>,
    /// The face of a sampled cube, an `f32`.
    pub face: Option<Value>,
    /// Along x and along y, one for each coordinate.
    pub gradients: Option<[Vec<Value>; 2]>,
    /// Texels, for each axis of a sample or a gather.
    pub offset: Option<Vec<Value>>,
    pub compare: Option<Value>,
    pub bias: Option<Value>,
    /// None if it is a constant zero, but for a sample with an implicit level or gradients.
    pub lod: Option<Value>,
    pub min_lod: Option<Value>,
    pub sample: Option<Value>,
    /// The channel that is gathered.
    pub component: u8,
    /// The `i32` words that are written. Those of an atomic's operands are in the order of the IR.
    pub data: Vec<Value>,
    /// How many `i32` words are wanted.
    pub words: u8,
}

/// Appends a machine's code for a request, and gives the words that it asks for or the reason why not.
pub type Machine<'a> = dyn FnMut(&mut Builder, Request) -> Result<Vec<Value>, String> + 'a;

struct Lowering<'a, 'm> {
    builder: Builder<'a>,
    globals: &'a Arena<GlobalId, Global>,
    machine: &'a mut Machine<'m>,
    replaced: FxHashMap<Value, Value>,
}

/// Replaces each image operation of the entry point by what `machine` makes of it.
pub fn lower(module: &mut Module, machine: &mut Machine) -> Result<(), Diagnostic> {
    if !module.globals.values().iter().any(|global| module.pool.is_handle(element_of(&module.pool, global.ty))) {
        return Ok(());
    }
    let builder = Builder::new(&mut module.pool, &mut module.functions[module.entry_points[0].function]);
    let mut lowering = Lowering { builder, globals: &module.globals, machine, replaced: FxHashMap::default() };
    lowering.region(Function::BODY).map_err(|cause| Diagnostic::new(lowering.builder.position, cause))?;
    lowering.builder.function.map_operands(|value| lowering.replaced.get(&value).copied().unwrap_or(value));
    Ok(())
}

impl Lowering<'_, '_> {
    fn region(&mut self, region: Region) -> Result<(), String> {
        let outer = std::mem::replace(&mut self.builder.region, region);
        for inst in std::mem::take(&mut self.builder.function[region].insts) {
            self.builder.function.regions(inst).iter().try_for_each(|inner| self.region(inner))?;
            self.instruction(inst)?;
        }
        self.builder.region = outer;
        Ok(())
    }

    fn instruction(&mut self, inst: Inst) -> Result<(), String> {
        let (function, region) = (&*self.builder.function, self.builder.region);
        let (data, result) = (function[inst], function.results(inst).first().copied());
        let ty = result.map_or(Type::VOID, |result| self.builder.type_of(result));
        self.builder.position = data.position;
        let value = match ImageUse::of(data.op, data.attribute, function.operands(inst)) {
            _ if self.only_picks_resource(data.op, ty) => return Ok(()),
            Some(it) => self.access(data.op, data.flags, it, ty)?,
            None if let Some(it) = self.texel_of_atomic(inst)? => self.atomic(inst, it, ty)?,
            None => {
                self.check_takes_no_handle(inst)?;
                self.builder.function[region].insts.push(inst);
                return Ok(());
            }
        };
        self.replaced.extend(result.zip(value));
        Ok(())
    }

    fn access(&mut self, op: Op, flags: Flags, it: ImageUse, ty: Type) -> Result<Option<Value>, String> {
        if let Some(offsets) = it.offsets {
            // Each gather's last texel is the one at its own offset.
            let one = |index| {
                let mut single = it;
                (single.offset, single.offsets) = (Some(self.builder.extract(offsets, index)), None);
                let texels = self.access(op, flags, single, ty)?;
                Ok(texels.map_or(offsets, |texels| self.builder.extract(texels, 3)))
            };
            let texels = (0..4).map(one).collect::<Result<Vec<_>, String>>()?;
            return Ok(Some(self.builder.typed(Op::Construct, ty, &texels)));
        }
        let request = self.request(op, flags, it)?;
        self.perform(request, it.texel.as_slice(), ty)
    }

    fn atomic(&mut self, inst: Inst, it: ImageUse, ty: Type) -> Result<Option<Value>, String> {
        let (data, values) = (self.builder.function[inst], self.builder.function.operands(inst)[1..].to_vec());
        let Attribute::Sync(sync) = data.attribute else { return Ok(None) };
        let (op, flags) = match data.op {
            Op::AtomicLoad => (Op::ImageRead, Flags::VOLATILE),
            Op::AtomicStore => (Op::ImageWrite, Flags::VOLATILE),
            op => (op, if sync.scope > Scope::Workgroup { Flags::COHERENT } else { Flags::NONE }),
        };
        let request = self.request(op, flags, it)?;
        self.fence(sync.ordering.releases(), Sync { ordering: Ordering::Release, ..sync });
        let old = self.perform(request, &values, ty)?;
        self.fence(sync.ordering.acquires(), Sync { ordering: Ordering::Acquire, ..sync });
        Ok(old)
    }

    fn fence(&mut self, is_needed: bool, sync: Sync) {
        if is_needed {
            self.builder.inst(Op::Fence, Attribute::Sync(sync), &[]);
        }
    }

    fn request(&mut self, op: Op, mut flags: Flags, it: ImageUse) -> Result<Request, String> {
        let ty = self.builder.pool.image(self.builder.type_of(it.image)).ok_or("an image operation has no image")?;
        let samples = matches!(op, Op::ImageSample | Op::ImageSampleLod | Op::ImageGather | Op::ImageLod);
        let (image, sampler) = self.descriptors(it.image, samples)?;
        let qualifiers = self.globals[image.global].qualifiers;
        for (is_set, flag) in [(qualifiers.coherent, Flags::COHERENT), (qualifiers.volatile, Flags::VOLATILE)] {
            flags |= if is_set { flag } else { Flags::NONE };
        }
        let pool = &*self.builder.pool;
        let is_zero = |&lod: &Value| pool.bits(lod).is_some_and(|bits| bits == 0 || samples && bits == 1 << 31);
        let component = it.component.map_or(Some(0), |component| pool.bits(component).filter(|&channel| channel < 4));
        let mut request = Request {
            op,
            flags: flags & (Flags::COHERENT | Flags::VOLATILE | Flags::NONTEMPORAL),
            ty,
            image,
            sampler,
            coordinates: Vec::new(),
            layer: None,
            face: None,
            gradients: None,
            offset: None,
            compare: it.compare,
            bias: it.bias,
            lod: it.lod.filter(|lod| !is_zero(lod)),
            min_lod: it.min_lod,
            sample: it.sample,
            component: component.ok_or("a gather's component must be a constant from 0 to 3")? as u8,
            data: Vec::new(),
            words: 0,
        };
        request.offset = it.offset.map(|offset| scalars(&mut self.builder, offset));
        request.gradients = it.gradients.map(|both| both.map(|gradient| scalars(&mut self.builder, gradient)));
        match it.coordinate.map(|coordinate| scalars(&mut self.builder, coordinate)) {
            Some(parts) if samples => request.place_sample(&mut self.builder, &parts, it.is_projected),
            Some(parts) => request.place_texel(&mut self.builder, &parts),
            None => {}
        }
        Ok(request)
    }

    /// Has the machine write `values`, and give a `ty`.
    fn perform(&mut self, mut request: Request, values: &[Value], ty: Type) -> Result<Option<Value>, String> {
        let (image, builder) = (request.ty, &mut self.builder);
        let (scalar, count) = (builder.pool.component(ty), builder.pool.components(ty));
        let is_wide = image.texel.bits() == 64 && !request.coordinates.is_empty();
        if is_wide && (image.texel.is_float() || request.sampler.is_some() || image.dim == Dim::Subpass) {
            return Err("images of f64, and samples of 64-bit texels, are not supported".to_owned());
        }
        for &value in values {
            // A 64-bit image has one channel.
            for part in scalars(builder, value).into_iter().take(if is_wide { 1 } else { 4 }) {
                request.data.extend(words::split(builder, part, image.signedness == Signedness::Signed, Type::I32));
            }
        }
        request.words = if ty == Type::VOID { 0 } else { [count, 2][usize::from(is_wide)] };
        let words = (self.machine)(builder, request)?;
        let mut channels: Vec<_> =
            words.chunks(1 + usize::from(is_wide)).map(|words| words::join(builder, words, scalar)).collect();
        if is_wide {
            channels.extend([0, 0, 1].map(|bits| builder.pool.scalar(scalar, bits)));
        }
        Ok(match count {
            1 => channels.first().copied(),
            _ => Some(builder.typed(Op::Construct, ty, &channels[..count.into()])),
        })
    }
}
