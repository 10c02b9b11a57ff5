//! Which bytes of which vertex buffer each input of a vertex shader comes from.

use opsmith_ir::{Diagnostic, Op, Type, Value};
use opsmith_job::{Channel, Numeric, Pipeline, TexelFormat};

use crate::interface::{Interface, LOCATIONS, Leaf, Slot, numeric_of};
use crate::shell::Shell;

/// One attribute that the shader reads.
pub struct Attribute<'a> {
    pub location: u32,
    pub binding: u32,
    pub offset: u32,
    pub stride: u32,
    pub per_instance: bool,
    pub format: TexelFormat,
    /// The inputs that it fills, each with its channel.
    pub leaves: Vec<(&'a Leaf, u32)>,
}

/// The attributes that `inputs` use, as the pipeline has them, or else each in a buffer of its own.
pub fn used<'a>(inputs: &'a Interface, state: &Pipeline) -> Result<Vec<Attribute<'a>>, Diagnostic> {
    let mut attributes = Vec::new();
    for location in 0..LOCATIONS {
        let mut leaves: Vec<_> =
            inputs.leaves.iter().filter_map(|leaf| Some((leaf, channel_of(leaf, location)?))).collect();
        let count = leaves.iter().map(|(_, channel)| channel + 1).max().unwrap_or(1);
        leaves.retain(|(leaf, _)| leaf.is_used);
        let Some(&(first, _)) = leaves.first() else { continue };
        let missing = || inputs.refusal(first, "the pipeline has no attribute for {}");
        let attribute = describe(state, leaves, count).ok_or_else(missing)?;
        let format = attribute.format;
        if (format.numeric().is_integer(), format.bits() == 64) != (first.ty.is_int(), first.ty.bits() == 64) {
            return Err(inputs.refusal(first, &format!("{{}} cannot be read from an attribute of the format {format}")));
        }
        attributes.push(attribute);
    }
    Ok(attributes)
}

/// Which channel of the attribute at `location` a leaf is.
fn channel_of(leaf: &Leaf, location: u32) -> Option<u32> {
    let Slot::Location(own, dword) = leaf.slot else { return None };
    (leaf.vector.0 == location).then(|| (4 * (own - location) + dword) / leaf.ty.bits().div_ceil(32))
}

/// `count` is how many channels the shader declares.
fn describe<'a>(state: &Pipeline, leaves: Vec<(&'a Leaf, u32)>, count: u32) -> Option<Attribute<'a>> {
    let (first, _) = leaves[0];
    let location = first.vector.0;
    if state.vertex_buffers.is_empty() {
        let format = TexelFormat::plain(count, first.ty.bits().max(32), numeric_of(first))?;
        let stride = format.size();
        return Some(Attribute { location, binding: location, offset: 0, stride, per_instance: false, format, leaves });
    }
    let mut all =
        (0..).zip(&state.vertex_buffers).flat_map(|it| it.1.attributes.iter().map(move |listed| (it, listed)));
    let ((binding, buffer), listed) = all.find(|(_, listed)| listed.location == location)?;
    let (stride, per_instance) = (buffer.element_stride(), buffer.per_instance);
    Some(Attribute { location, binding, offset: listed.offset, stride, per_instance, format: listed.format, leaves })
}

impl Attribute<'_> {
    /// The bytes in each unit that it can be loaded in, and how many units hold the channels that are used.
    pub fn units(&self) -> (u32, u32) {
        let channels = self.leaves.iter().filter_map(|&(_, channel)| self.format.channel(channel));
        let is_in_dwords = (self.offset | self.stride | self.format.size()).is_multiple_of(4);
        let unit = if is_in_dwords { 4 } else { self.format.align() };
        (unit, channels.map(|it| it.low + it.bits).max().unwrap_or(0).div_ceil(8 * unit))
    }

    /// Fills its inputs from those units, each an `i32`.
    pub fn convert(&self, shell: &mut Shell, units: &[Value]) {
        self.fill(shell, |shell, channel, ty| {
            decode(shell, units, 8 * self.units().0, channel, self.format.numeric(), ty)
        });
    }

    /// Fills its inputs with what `read` makes of their channels. Those that the format lacks are 0, 0, 0 and 1.
    pub fn fill(&self, shell: &mut Shell, read: impl Fn(&mut Shell, Channel, Type) -> Value) {
        for &(leaf, channel) in &self.leaves {
            let value = match self.format.channel(channel) {
                Some(channel) => read(shell, channel, leaf.ty),
                None if leaf.ty.is_float() => shell.builder.pool.float(leaf.ty, f64::from(channel == 3)),
                None => shell.builder.pool.scalar(leaf.ty, u64::from(channel == 3)),
            };
            shell.store(leaf, value);
        }
    }
}

fn decode(
    shell: &mut Shell,
    units: &[Value],
    unit_bits: u32,
    Channel { low, bits }: Channel,
    numeric: Numeric,
    ty: Type,
) -> Value {
    let units = &units[(low / unit_bits) as usize..];
    if bits >= 32 {
        return shell.join(&units[..bits as usize / 32], ty);
    }
    let (extract, to_float) = if numeric.is_signed() { (Op::Sbfe, Op::Stof) } else { (Op::Ubfe, Op::Utof) };
    let field = shell.field(extract, units[0], low % unit_bits, bits);
    let wide = match numeric {
        Numeric::Uint | Numeric::Sint => field,
        Numeric::Sfloat => {
            let narrow = shell.convert(Op::Narrow, field, Type::I16);
            let half = shell.convert(Op::Bitcast, narrow, Type::F16);
            shell.convert(Op::Fconvert, half, Type::F32)
        }
        Numeric::Uscaled | Numeric::Sscaled => shell.convert(to_float, field, Type::F32),
        _ => {
            let largest = (1u32 << (bits - u32::from(numeric.is_signed()))) - 1;
            let (whole, step) = (shell.convert(to_float, field, Type::F32), shell.float(1.0 / f64::from(largest)));
            let (scaled, lowest) = (shell.op(Op::Fmul, &[whole, step]), shell.float(-1.0));
            if numeric.is_signed() { shell.op(Op::Fmax, &[scaled, lowest]) } else { scaled }
        }
    };
    shell.join(&[wide], ty)
}
