//! Image types and operations.

use opsmith_ir::matching::Matcher;
use opsmith_ir::{self as ir, Dim, Flags, ImageType, ImageUse, Inst, Signedness, Type, Value};
use opsmith_spirv::{Id, ImageOperands, MemoryModel, Op, Version};

use crate::Context;
use crate::forms::Form;
use crate::values::{Term, Words};

fn opcode(op: ir::Op, it: &ImageUse) -> Op {
    match (op, it.is_projected, it.compare.is_some()) {
        (ir::Op::ImageSample, false, false) => Op::ImageSampleImplicitLod,
        (ir::Op::ImageSample, false, true) => Op::ImageSampleDrefImplicitLod,
        (ir::Op::ImageSample, true, false) => Op::ImageSampleProjImplicitLod,
        (ir::Op::ImageSample, true, true) => Op::ImageSampleProjDrefImplicitLod,
        (ir::Op::ImageSampleLod, false, false) => Op::ImageSampleExplicitLod,
        (ir::Op::ImageSampleLod, false, true) => Op::ImageSampleDrefExplicitLod,
        (ir::Op::ImageSampleLod, true, false) => Op::ImageSampleProjExplicitLod,
        (ir::Op::ImageSampleLod, true, true) => Op::ImageSampleProjDrefExplicitLod,
        (ir::Op::ImageGather, _, false) => Op::ImageGather,
        (ir::Op::ImageGather, _, true) => Op::ImageDrefGather,
        (ir::Op::ImageLod, ..) => Op::ImageQueryLod,
        (ir::Op::ImageFetch, ..) => Op::ImageFetch,
        (ir::Op::ImageRead, ..) => Op::ImageRead,
        (ir::Op::ImageWrite, ..) => Op::ImageWrite,
        (ir::Op::ImageSize, ..) if it.lod.is_some() => Op::ImageQuerySizeLod,
        (ir::Op::ImageSize, ..) => Op::ImageQuerySize,
        (ir::Op::ImageLevels, ..) => Op::ImageQueryLevels,
        (ir::Op::ImageSamples, ..) => Op::ImageQuerySamples,
        _ => Op::ImageTexelPointer,
    }
}

impl Context<'_> {
    pub(crate) fn image_type(&mut self, image: ImageType) -> Id {
        let texel = self.type_id(Form { signedness: image.signedness, ..Form::plain(image.texel) });
        let words: Words = [texel.0].into_iter().chain(image.spirv_words()).collect();
        self.out.emit_result(Op::TypeImage, None, &words)
    }

    /// `sampled_image` or `image_of`.
    pub(crate) fn handle(&mut self, inst: Inst, ty: Type) -> Term {
        let operands = self.function.operands(inst).iter();
        let args: Words = operands.map(|&handle| self.declared_value(handle, Signedness::Unsigned).0).collect();
        if self.function[inst].op == ir::Op::ImageOf {
            return self.compute(Op::Image, Form::plain(ty), &args);
        }
        self.body.sampled_images.insert(self.function.result(inst), self.flow.block);
        self.compute(Op::SampledImage, Form::plain(ty), &args)
    }

    pub(crate) fn image_operation(&mut self, inst: Inst, ty: Type) -> Option<Term> {
        let data = self.function[inst];
        let it = ImageUse::of(data.op, data.attribute, self.function.operands(inst))?;
        let (op, image) = (opcode(data.op, &it), self.pool.image(self.type_of(it.image))?);
        if op == Op::ImageTexelPointer {
            return Some(self.texel_pointer(&it, image, ty));
        }
        let mut args = Words::from_slice(&[self.declared_value(it.image, Signedness::Unsigned).0]);
        args.extend(it.coordinate.map(|value| self.integers(value)));
        args.extend(it.texel.map(|texel| self.declared_value(texel, image.signedness).0));
        args.extend(it.compare.or(it.component).map(|value| self.any(value).id.0));
        if data.op == ir::Op::ImageSize {
            args.extend(it.lod.map(|lod| self.any(lod).id.0));
        } else {
            self.image_operands(op, &it, image, &mut args);
        }
        let signedness = if it.coordinate.is_some() { image.signedness } else { Signedness::Unsigned };
        let form = self.value_form(Form::declared(ty, signedness));
        match op {
            Op::ImageWrite => self.statement(op, &args),
            _ if self.flags.contains(Flags::VOLATILE) => return Some(self.perform(op, form, &args)),
            _ => return Some(self.compute(op, form, &args)),
        }
        None
    }

    /// A coordinate or an offset. A constant is declared signed, as it is meant.
    fn integers(&mut self, value: Value) -> u32 {
        if value.is_constant() { self.declared_value(value, Signedness::Signed).0 } else { self.any(value).id.0 }
    }

    fn image_operands(&mut self, op: Op, it: &ImageUse, image: ImageType, args: &mut Words) {
        let is_constant = it.offset.is_some_and(Value::is_constant);
        let operands = [
            (ImageOperands::Bias, it.bias),
            (ImageOperands::Lod, it.lod),
            (ImageOperands::Grad, it.gradients.map(|[across, _]| across)),
            (ImageOperands::Grad, it.gradients.map(|[_, down]| down)),
            (if is_constant { ImageOperands::ConstOffset } else { ImageOperands::Offset }, it.offset),
            (ImageOperands::ConstOffsets, it.offsets),
            (ImageOperands::Sample, it.sample),
            (ImageOperands::MinLod, it.min_lod),
        ];
        let (mut mask, mut ids) = (ImageOperands::None, Words::new());
        for (bit, value) in operands.into_iter().filter_map(|(bit, value)| Some((bit, value?))) {
            mask |= bit;
            ids.push(self.integers(value));
        }
        let is_shared = matches!(op, Op::ImageRead | Op::ImageWrite) && image.dim != Dim::Subpass;
        if is_shared && self.profile.memory_model == MemoryModel::Vulkan {
            mask |= ImageOperands::NonPrivateTexel;
            if self.flags.contains(Flags::COHERENT) {
                let is_write = op == Op::ImageWrite;
                mask |= if is_write { ImageOperands::MakeTexelAvailable } else { ImageOperands::MakeTexelVisible };
                ids.push(self.word(self.widest_scope().0));
            }
            if self.flags.contains(Flags::VOLATILE) {
                mask |= ImageOperands::VolatileTexel;
            }
        }
        if self.flags.contains(Flags::NONTEMPORAL) && self.profile.is_at_least(Version::V1_6) {
            mask |= ImageOperands::Nontemporal;
        }
        if mask != ImageOperands::None {
            args.push(mask.0);
            args.extend(ids);
        }
    }

    /// SPIR-V wants the pointer that the image was loaded from.
    fn texel_pointer(&mut self, it: &ImageUse, image: ImageType, ty: Type) -> Term {
        let Some(load) = self.produced_by(it.image, ir::Op::Load) else {
            self.refuse("an atomic's image must come straight from its variable");
            return Term::NOTHING;
        };
        let (variable, _) = self.pointer_to(self.function.operands(load)[0], self.type_of(it.image));
        let sample = it.sample.unwrap_or(self.pool.i32(0));
        let mut args = Words::from_slice(&[variable.id.0]);
        args.extend(it.coordinate.into_iter().chain([sample]).map(|value| self.integers(value)));
        let form = self.pointer_form(ty, Form::declared(image.texel, image.signedness));
        self.compute(Op::ImageTexelPointer, form, &args)
    }
}
