//! Checks the types of one instruction: by its signature, and by a rule of its own where that has words.

use super::{Check, ensure};
use crate::text::type_name;
use crate::{
    AddressSpace, Attribute, Function, ImageType, ImageUse, Inst, InstData, Key, Op, OpaqueOperand, Packing, Pool,
    Regions, Slot, Type, TypeData, Value,
};

/// An instruction or a constant expression, with its types.
pub(super) struct Typed<'a> {
    pub pool: &'a Pool,
    pub op: Op,
    pub attribute: Attribute,
    pub operands: &'a [Value],
    pub types: &'a [Type],
    pub results: &'a [Type],
}

/// Checks instructions, and passes one that is typed like the last of its operation without a second look.
#[derive(Default)]
pub(super) struct Typings {
    /// The types of the operands and then of the results of the instruction at hand.
    types: Vec<Type>,
    /// By operation.
    accepted: Vec<Option<Typing>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Typing {
    attribute: Attribute,
    counts: [u8; 2],
    types: [Type; 4],
}

impl Typings {
    #[inline]
    pub(super) fn check(&mut self, pool: &Pool, function: &Function, inst: Inst) -> Check {
        let InstData { op, attribute, .. } = function[inst];
        let (operands, results) = (function.operands(inst), function.results(inst));
        // These rules look at the operands themselves, not only at their types.
        let is_repeatable = op != Op::Chain && !matches!(attribute, Attribute::Image(_));
        let typing = (is_repeatable && operands.len() + results.len() <= 4).then(|| {
            let mut types = [Type::VOID; 4];
            operands.iter().zip(&mut types).for_each(|(&value, ty)| *ty = function.type_of(pool, value));
            results
                .iter()
                .zip(&mut types[operands.len()..])
                .for_each(|(&value, ty)| *ty = function.type_of(pool, value));
            // The verifier checks a construct's regions and an exit's target apart from this.
            let attribute = match attribute {
                Attribute::Regions(_) => Attribute::Regions(Regions::default()),
                Attribute::Target(_) => Attribute::Target(Inst::new(0)),
                other => other,
            };
            Typing { attribute, counts: [operands.len() as u8, results.len() as u8], types }
        });
        if typing.is_some() && self.accepted.get(op as usize) == Some(&typing) {
            return Ok(());
        }
        self.types.clear();
        self.types.extend(operands.iter().chain(results).map(|&value| function.type_of(pool, value)));
        let (types, results) = self.types.split_at(operands.len());
        Typed { pool, op, attribute, operands, types, results }.check()?;
        if typing.is_some() {
            self.accepted.resize(self.accepted.len().max(op as usize + 1), None);
            self.accepted[op as usize] = typing;
        }
        Ok(())
    }
}

/// Whether `ty` is what a load from memory of type `stored` gives.
fn is_loaded_from(pool: &Pool, ty: Type, stored: Type) -> bool {
    match (pool[ty], pool[stored]) {
        (_, TypeData::Column { vector, .. }) => ty == vector,
        (data, TypeData::Matrix { column, columns, .. }) => data == TypeData::Matrix { column, columns, layout: None },
        (TypeData::Array { element, len, stride }, TypeData::Array { element: inner, len: count, stride: step }) => {
            (len, stride) == (count, step) && is_loaded_from(pool, element, inner)
        }
        _ => ty == stored,
    }
}

pub(super) fn is_value_of(pool: &Pool, ty: Type, stored: Type, what: &str) -> Check {
    ensure!(is_loaded_from(pool, ty, stored), "{what} is {}, not {}", type_name(pool, ty), type_name(pool, stored));
    Ok(())
}

/// Whether two types have the same elements, whatever their layouts and names.
fn are_alike(pool: &Pool, one: Type, other: Type) -> bool {
    let parts = |count| {
        (0..count).all(|index| {
            let parts = pool.declared_element(one, index).zip(pool.declared_element(other, index));
            parts.is_some_and(|(one, other)| are_alike(pool, one, other))
        })
    };
    one == other
        || pool.element_count(one) == pool.element_count(other)
            && match (pool[one], pool[other]) {
                (TypeData::Struct(id), TypeData::Struct(_)) => parts(pool[id].members.len() as u32),
                (TypeData::Array { .. }, TypeData::Array { .. })
                | (TypeData::Matrix { .. }, TypeData::Matrix { .. }) => parts(1),
                _ => false,
            }
}

impl Typed<'_> {
    pub(super) fn check(&self) -> Check {
        let info = self.op.info();
        ensure!(
            self.attribute.kind() == info.attribute,
            "it carries {:?}, not {:?}",
            self.attribute.kind(),
            info.attribute
        );
        let counts = [
            (self.types.len(), info.operands.len(), info.more_operands, "operands"),
            (self.results.len(), info.results.len(), info.more_results, "results"),
        ];
        for (count, wanted, more, what) in counts {
            ensure!(count == wanted || (more && count > wanted), "it has {count} {what}, and needs {wanted}");
        }
        if self.fits_signature() && self.fits_own_rule()? {
            return Ok(());
        }
        let list = |types: &[Type]| types.iter().map(|&ty| type_name(self.pool, ty)).collect::<Vec<_>>().join(", ");
        let results = if self.results.is_empty() { "nothing".to_owned() } else { list(self.results) };
        Err(format!("it cannot take ({}) and give {results}", list(self.types)))
    }

    fn fits_signature(&self) -> bool {
        let (pool, info) = (self.pool, self.op.info());
        let is_elementwise = self.op.is_elementwise();
        if !is_elementwise && [info.operands, info.results].iter().all(|it| it.iter().all(|&it| it == Slot::Described))
        {
            return true;
        }
        let width = self.results.first().map_or(1, |&result| pool.components(result));
        let slots = || info.operands.iter().zip(self.types).chain(info.results.iter().zip(self.results));
        // A scalar operand may serve every component, so the last use of a letter, which is the result's, binds it.
        let bound = |letter| {
            slots().filter(|(slot, _)| slot.is_whole(letter)).map(|(_, &ty)| ty).max_by_key(|&ty| pool.components(ty))
        };
        slots().all(|(&slot, &ty)| {
            let is_like = |whole| ty == whole || (is_elementwise && ty == pool.component(whole));
            (!is_elementwise || [1, width].contains(&pool.components(ty)))
                && match slot {
                    Slot::Fixed(scalar) => ty == scalar || (is_elementwise && pool.component(ty) == scalar),
                    Slot::Whole(letter, kinds) => pool.kind(ty).intersects(kinds) && bound(letter).is_some_and(is_like),
                    Slot::Component(letter) => bound(letter).is_some_and(|whole| pool.component(whole) == ty),
                    Slot::Described => true,
                }
        })
    }

    /// The component type, rows and columns of a matrix, or of a float vector taken as one column.
    fn shape(&self, ty: Type) -> Option<(Type, u8, u8)> {
        let (column, columns) = match self.pool[ty] {
            TypeData::Matrix { column, columns, .. } => (column, columns),
            TypeData::Vector { .. } => (ty, 1),
            _ => return None,
        };
        Some((self.pool.component(column), self.pool.components(column), columns)).filter(|shape| shape.0.is_float())
    }

    fn element(&self, ty: Type, index: u32) -> Check<Type> {
        let exists = self.pool.element_count(ty).is_none_or(|count| index < count);
        let element = self.pool.declared_element(ty, index).filter(|_| exists);
        element.ok_or_else(|| format!("{} has no element {index}", type_name(self.pool, ty)))
    }

    fn fits_own_rule(&self) -> Check<bool> {
        let pool = self.pool;
        let [a, b, c] = [0, 1, 2].map(|place| self.types.get(place).copied().unwrap_or(Type::VOID));
        let result = self.results.first().copied().unwrap_or(Type::VOID);
        let is_pointer = |ty| pool.space(ty).is_some();
        let is_vector = |ty, element, len| pool[ty] == TypeData::Vector { element, len };
        let is_mask = |ty| is_vector(ty, Type::I32, 4);
        let bits = |ty| pool.component(ty).bits();
        if let Some(packing) = Packing::of(self.op) {
            let (vector, word) = if packing.packs { (a, result) } else { (result, a) };
            return Ok(word == Type::I32 && is_vector(vector, Type::F32, packing.fields()));
        }
        Ok(match (self.op, self.attribute) {
            (Op::Zext | Op::Sext, _) => bits(a) < bits(result),
            (Op::Narrow | Op::FconvertRtz, _) => bits(a) > bits(result),
            (Op::Fconvert, _) => bits(a) != bits(result),
            (Op::Bitcast, _) => {
                let is_plain = |ty| bits(ty) > 1 || is_pointer(ty);
                is_plain(a) && is_plain(result) && pool.layout(a).size == pool.layout(result).size
            }
            (Op::Cross, _) => pool.components(a) == 3,
            (Op::Scale, _) => a == result && self.shape(a).is_some_and(|shape| shape.0 == b),
            (Op::Matmul | Op::OuterProduct | Op::Transpose | Op::Determinant | Op::Inverse, _) => {
                self.fits_matrices(a, b, result).unwrap_or(false)
            }
            (Op::Construct, _) => {
                ensure!(
                    pool.declared_element(result, 0).is_some() || self.types.is_empty(),
                    "its type is no composite"
                );
                let (given, wanted) = (self.types.len(), pool.element_count(result));
                ensure!(
                    wanted.is_none_or(|count| count as usize == given),
                    "it has {given} parts, and needs {}",
                    wanted.unwrap_or(0)
                );
                for (index, &part) in (0..).zip(self.types) {
                    is_value_of(pool, part, self.element(result, index)?, "a part")?;
                }
                wanted.is_some() || given > 0
            }
            (Op::Extract, Attribute::Index(index)) => is_loaded_from(pool, result, self.element(a, index)?),
            (Op::Insert, Attribute::Index(index)) => a == result && is_loaded_from(pool, b, self.element(a, index)?),
            (Op::ExtractDynamic, _) => a != result && pool.component(a) == result && b.is_int(),
            (Op::InsertDynamic, _) => a == result && a != b && pool.component(a) == b && c.is_int(),
            (Op::CopyLogical, _) => are_alike(pool, a, result),
            (Op::Variable, _) => pool.space(result) == Some(AddressSpace::Function),
            (Op::Chain, Attribute::Type(ty)) => self.check_indices(ty).map(|()| is_pointer(a) && a == result)?,
            (Op::PtrIndex | Op::PtrOffset, _) => is_pointer(a) && b.is_int() && a == result,
            (Op::PtrEq, _) => is_pointer(a) && a == b,
            (Op::PtrDiff, Attribute::Element(_, stride)) => is_pointer(a) && a == b && result.is_int() && stride != 0,
            (Op::PtrToInt, _) => is_pointer(a) && result.is_int(),
            (Op::IntToPtr, _) => a.is_int() && is_pointer(result),
            (Op::CastSpace, _) => is_pointer(a) && is_pointer(result),
            (Op::ArrayLength, Attribute::Type(ty)) => {
                let last = self.element(ty, pool.element_count(ty).unwrap_or(0).saturating_sub(1))?;
                let ends_open =
                    matches!((pool[ty], pool[last]), (TypeData::Struct(_), TypeData::Array { len: None, .. }));
                ensure!(ends_open, "{} is not a struct that ends in a runtime array", type_name(pool, ty));
                is_pointer(a) && result.is_int()
            }
            (Op::Load, Attribute::Access(access)) => {
                is_value_of(pool, result, access.ty, "the result").map(|()| is_pointer(a))?
            }
            (Op::Store, Attribute::Access(access)) => {
                is_value_of(pool, b, access.ty, "the value").map(|()| is_pointer(a))?
            }
            (Op::CopyMemory, _) => is_pointer(a) && is_pointer(b) && c.is_int(),
            (Op::FillMemory, _) => is_pointer(a) && b == Type::I8 && c.is_int(),
            _ if self.op.is_atomic() => is_pointer(a) && [b, result].iter().any(|&ty| bits(ty) > 1 || is_pointer(ty)),
            (_, Attribute::Builtin(builtin, component)) => {
                ensure!(component < builtin.components(), "`{}` has no component {component}", builtin.name());
                true
            }
            (Op::Ballot, _) => a == Type::BOOL && is_mask(result),
            (Op::InverseBallot, _) => is_mask(a),
            (Op::BallotBit, _) => is_mask(a) && b.is_int(),
            (Op::BallotCount | Op::BallotCountInclusive | Op::BallotCountExclusive, _)
            | (Op::BallotFindLsb | Op::BallotFindMsb, _) => is_mask(a) && result.is_int(),
            (Op::Rotate, Attribute::Index(cluster)) => cluster.count_ones() <= 1,
            (Op::QuadSwap, Attribute::Index(direction)) => direction <= 2,
            (_, Attribute::Group(combine, cluster)) => {
                ensure!(cluster.count_ones() <= 1, "the cluster size {cluster} is not a power of two");
                ensure!(
                    combine.identity(pool.component(a)).is_some(),
                    "`{combine}` cannot combine {}",
                    type_name(pool, a)
                );
                true
            }
            (Op::SampledImage, _) => {
                let [image, whole] = [a, result].map(|ty| pool.image(ty).map(|it| ImageType { depth: None, ..it }));
                let kinds = (pool[a], pool[b], pool[result]);
                image == whole && matches!(kinds, (TypeData::Image(_), TypeData::Sampler, TypeData::SampledImage(_)))
            }
            (Op::ImageOf, _) => {
                matches!((pool[a], pool[result]), (TypeData::SampledImage(one), TypeData::Image(other)) if one == other)
            }
            (_, Attribute::Image(options)) => {
                let wanted = self.op.info().operands.len() + options.operand_count();
                let named = ImageUse::of(self.op, self.attribute, self.operands);
                let named = named.ok_or_else(|| format!("it has {} operands, and needs {wanted}", self.types.len()))?;
                let place = |value| self.operands.iter().position(|&operand| operand == value);
                named.check(self.op, pool, |value| self.types[place(value).unwrap_or(0)], result)?;
                true
            }
            (Op::If, _) => a == Type::BOOL,
            (Op::Switch, _) => a.is_int(),
            (_, Attribute::Opaque(id)) => {
                let wanted =
                    pool[id].operands.iter().filter(|operand| matches!(operand, OpaqueOperand::Value(_))).count();
                ensure!(wanted == self.types.len(), "it has {} operands, and needs {wanted}", self.types.len());
                self.results.len() <= 1
            }
            _ => true,
        })
    }

    fn fits_matrices(&self, left: Type, right: Type, result: Type) -> Option<bool> {
        let (ty, rows, columns) = self.shape(left)?;
        let expected = match (self.op, self.shape(right)) {
            (Op::Determinant, _) => return Some(rows == columns && result == ty),
            (Op::Inverse, _) if rows == columns => (rows, columns),
            (Op::Transpose, _) => (columns, rows),
            (_, Some((other, ..))) if other != ty => return None,
            (Op::OuterProduct, Some((_, len, 1))) if columns == 1 => (rows, len),
            (Op::Matmul, Some((_, inner, outer))) if columns == 1 && inner == rows => (outer, 1),
            (Op::Matmul, Some((_, inner, outer))) if inner == columns => (rows, outer),
            _ => return None,
        };
        Some(self.shape(result)? == (ty, expected.0, expected.1))
    }

    fn check_indices(&self, mut ty: Type) -> Check {
        for (&index, index_type) in self.operands.iter().zip(self.types).skip(1) {
            ensure!(index_type.is_int(), "an index is {}, not an integer", type_name(self.pool, *index_type));
            ty = if let TypeData::Struct(_) = self.pool[ty] {
                let member = self.pool.bits(index).ok_or("the index of a member must be a constant")?;
                self.element(ty, member.try_into().unwrap_or(u32::MAX))?
            } else if let TypeData::Opaque(_) = self.pool[ty] {
                // Only its extension knows what the elements are.
                return Ok(());
            } else {
                let element = self.pool.declared_element(ty, 0);
                element.ok_or_else(|| format!("{} has no elements to index", type_name(self.pool, ty)))?
            };
        }
        Ok(())
    }
}
