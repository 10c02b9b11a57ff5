//! The structures in which an AMD kernel finds its dispatch's sizes. A load from one becomes a built-in value.

use std::fmt;

use opsmith_ir::{Builder, Builtin, Op, Type, Value};
use opsmith_library::Lanes;

use super::Body;
use super::types::TypeInfo;
use crate::{Result, syntax};

#[derive(Clone, Copy)]
pub(super) struct Packet {
    /// What messages call it, and its fields.
    layout: &'static (&'static str, &'static Fields),
    offset: i64,
}

#[derive(Clone, Copy)]
enum Field {
    Builtin(Builtin),
    /// The invocations along an axis.
    GridSize,
    /// The size of a last, partial workgroup. There never is one.
    Remainder,
}

/// Each run of fields: its offset, the bytes in each, how many there are, and what they hold.
type Fields = [(i64, i64, u8, Field)];

const DISPATCH_PACKET: &Fields = &[
    (2, 2, 1, Field::Builtin(Builtin::Dimensions)),
    (4, 2, 3, Field::Builtin(Builtin::GroupSize)),
    (12, 4, 3, Field::GridSize),
];

/// Those of code object version 5.
const IMPLICIT_ARGUMENTS: &Fields = &[
    (0, 4, 3, Field::Builtin(Builtin::GroupCount)),
    (12, 2, 3, Field::Builtin(Builtin::GroupSize)),
    (18, 2, 3, Field::Remainder),
    (40, 8, 3, Field::Builtin(Builtin::GlobalOffset)),
    (64, 2, 1, Field::Builtin(Builtin::Dimensions)),
];

/// Those of the versions before.
const OLD_IMPLICIT_ARGUMENTS: &Fields = &[(0, 8, 3, Field::Builtin(Builtin::GlobalOffset))];

impl Packet {
    pub(super) const DISPATCH: Self = Self { layout: &("the dispatch packet", DISPATCH_PACKET), offset: 0 };

    /// The implicit arguments, as the module's version of code objects has them.
    pub(super) fn implicit_arguments(module: &syntax::Module<'_>) -> Self {
        let version = module.named("llvm.module.flags").find_map(|flag| match flag {
            [_, name, version] if name.text()?.ends_with("_code_object_version") => version.integer(),
            _ => None,
        });
        let layout = match version {
            Some(..500) => &("the implicit arguments before code object version 5", OLD_IMPLICIT_ARGUMENTS),
            _ => &("the implicit arguments", IMPLICIT_ARGUMENTS),
        };
        Self { layout, offset: 0 }
    }

    pub(super) fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// The fields that exactly fill an integer here.
    fn read(self, builder: &mut Builder<'_>, ty: Type) -> Option<Value> {
        let fields = self.layout.1.iter().flat_map(|&(start, size, count, field)| {
            (0..count).map(move |axis| (start + size * i64::from(axis), size, axis, field))
        });
        let (mut whole, mut filled) = (builder.filled(ty, 0), 0);
        for (start, size, axis, field) in fields {
            if start.wrapping_sub(self.offset) != filled || filled * 8 >= ty.bits().into() {
                continue;
            }
            let value = match field {
                Field::Builtin(builtin) => builder.builtin(builtin, axis),
                Field::Remainder => builder.pool.i32(0),
                Field::GridSize => {
                    let factors =
                        [Builtin::GroupSize, Builtin::GroupCount].map(|builtin| builder.builtin(builtin, axis));
                    builder.op(Op::Imul, &factors)
                }
            };
            let value = builder.resize(Op::Zext, value, ty);
            let raised = builder.apply_with(Op::Shl, value, 8 * filled as u64);
            (whole, filled) = (builder.op(Op::Or, &[whole, raised]), filled + size);
        }
        (filled * 8 >= ty.bits().into()).then_some(whole)
    }
}

impl fmt::Display for Packet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.layout.0)
    }
}

impl Body<'_, '_> {
    pub(super) fn load_from_packet(&mut self, packet: Packet, info: TypeInfo) -> Result<Value> {
        let mut builder = self.build();
        let scalar = builder.scalar_of(info.ir);
        let lane = |index: u32| packet.plus((index * scalar.bits() / 8).into());
        let lanes: Option<Vec<_>> = (0..builder.lanes_of(info.ir))
            .map(|index| scalar.is_int().then(|| lane(index).read(&mut builder, scalar))?)
            .collect();
        match lanes {
            Some(lanes) => Ok(builder.gather(info.ir, |_, index| lanes[index as usize])),
            None => self.cx.refuse(format_args!("reading {} bytes at offset {} of {packet}", info.size, packet.offset)),
        }
    }
}
