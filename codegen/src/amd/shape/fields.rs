//! The plain numbers and keywords of a shape, such as offsets and flags.

use super::Builder;
use crate::amd::condition::ProcessorSet;
use crate::amd::operand::{Field, FieldEntry, Kind, Operand};
use crate::amd::overlay::Entry;
use crate::amd::signature::Class;

impl Builder<'_> {
    /// Adds the roles of an imported field, or of a keyword, which has no kind and is always there.
    pub(super) fn add_field(&mut self, name: &str, kind: Option<&str>) -> Result<(), String> {
        let parts = self.parts;
        let matches = |entry: &&Entry<FieldEntry>| {
            entry.value.operands.contains(name)
                && entry.value.kinds.as_ref().is_none_or(|kinds| kind.is_some_and(|kind| kinds.contains(kind)))
                && entry.applies(parts.traits_index, parts.signature)
        };
        let entries: Vec<_> = parts.fields.iter().copied().filter(matches).collect();
        if entries.is_empty() {
            return Err(format!("no entry of fields.json describes `{name}`"));
        }
        let mut operands: Vec<(Operand, ProcessorSet)> = Vec::new();
        for entry in entries.into_iter().filter(|entry| !(entry.on & parts.processors).is_empty()) {
            let index = match operands.iter().position(|(operand, _)| operand.role == entry.value.role) {
                Some(index) => index,
                None => {
                    let Some(operand) = self.field_operand(name, &entry.value, kind.is_none()) else { continue };
                    operands.push((operand, parts.processors));
                    operands.len() - 1
                }
            };
            let (operand, left) = &mut operands[index];
            if !(entry.on & *left).is_empty() {
                *left = left.without(entry.on);
                operand.fields.push(self.field(entry, operand));
            }
        }
        for (operand, _) in operands {
            if operand.fields[0].name.is_empty() { self.push(operand) } else { self.named.push(operand) }
        }
        Ok(())
    }

    fn has_result(&self) -> bool {
        !self.parts.without_result && self.parts.signature.operands.iter().any(|operand| operand.is_output)
    }

    /// Which sources, and whether the result, a list of bits speaks of.
    fn listed(&self, entry: &FieldEntry) -> u8 {
        let last = (0..3).rfind(|index| self.parts.signature.operand(&format!("src{index}")).is_some());
        let sources = entry.sources.unwrap_or(last.map_or(0, |last| last + 1)).min(3);
        ((1 << sources) - 1) | (u8::from(entry.result && self.has_result()) << 3)
    }

    /// Places a field. It is left out if this encoding has no bits for it.
    fn field_operand(&mut self, name: &str, entry: &FieldEntry, is_keyword: bool) -> Option<Operand> {
        let mut operand = Operand::new(&entry.role, Kind::Field, Class::default());
        let own = self.parts.layout.segments(name);
        operand.segments = match (entry.gather, entry.bits) {
            _ if is_keyword => Vec::new(),
            (Some(bit), _) => {
                let source = |index| match index {
                    3 => self.borrowed("src0_modifiers", 3, 3),
                    _ => self.borrowed(&format!("src{index}_modifiers"), bit, index),
                };
                (0..4).filter(|index| self.listed(entry) >> index & 1 != 0).filter_map(source).collect()
            }
            (None, Some(bits)) => own
                .filter_map(|segment| segment.slice(bits.0.trailing_zeros() as u8, bits.0.count_ones() as u8, 0))
                .collect(),
            (None, None) => own.collect(),
        };
        if entry.gather.is_some() {
            operand.implied = u64::from(entry.default.unwrap_or(0) & self.listed(entry)) & !operand.covered();
        }
        if is_keyword || entry.fixed {
            operand.implied = 1;
        }
        if entry.returns && self.parts.atomic {
            self.fix(&mut operand, 1, self.has_result().into());
        }
        if let (1.., Some((min, max))) = (entry.bias, entry.range) {
            let (min, max) = (min as u64 + u64::from(entry.bias), max as u64 + u64::from(entry.bias));
            self.fix(&mut operand, !(u64::MAX >> (min ^ max | 1).leading_zeros()), min);
        }
        (operand.covered() | operand.implied != 0).then_some(operand)
    }

    /// Makes some bits of a field part of the encoding's identity.
    fn fix(&mut self, operand: &mut Operand, mask: u64, value: u64) {
        let segments = std::mem::take(&mut operand.segments);
        for bit in segments.iter().flat_map(|segment| (0..64).filter_map(|bit| segment.slice(bit, 1, bit))) {
            if mask >> bit.first & 1 != 0 {
                self.shape.mask |= bit.instruction_mask();
                self.shape.bits |= u128::from(value >> bit.first & 1) << bit.position;
            } else {
                operand.segments.push(bit);
            }
        }
        operand.segments.dedup_by(|next, run| {
            let continues = (run.first + run.length, run.position + run.length) == (next.first, next.position);
            run.length += u8::from(continues);
            continues
        });
        operand.implied |= value & mask;
    }

    fn field(&self, entry: &Entry<FieldEntry>, operand: &Operand) -> Field {
        let value = entry.take();
        let listed = if value.gather.is_some() || value.sources.is_some() { self.listed(value) } else { 0 };
        let within = |bits: u8| if listed == 0 { bits } else { bits & listed };
        let role_default = self.parts.roles.iter().find(|role| role.name == value.role).map_or(0, |role| role.default);
        let default = within(value.default.unwrap_or(role_default));
        Field {
            on: entry.on,
            style: value.style,
            name: value.name.clone(),
            symbols: value.symbols.clone(),
            range: value.range.unwrap_or((0, (operand.covered() | operand.implied) as i64)),
            omitted: value.omitted.unwrap_or((!value.required).then_some(default)).map(within),
            required: value.required,
            bias: value.bias,
            scale: value.scale.unwrap_or(1),
            default,
            listed,
        }
    }
}
