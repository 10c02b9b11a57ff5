//! Brings entry points down to what a machine back end selects from: scalars, byte offsets, and operations it covers.

mod address;
mod arrays;
mod bits;
mod expand;
mod geometry;
mod leaves;
mod memory;
mod merge;
mod pairs;
mod subgroup;

use opsmith_ir::{AddressSpace, Attribute, Diagnostic, Module, Op, Packing, Type, Value};

pub(crate) use expand::expand;
pub(crate) use leaves::Halves;

use crate::walk::{self, Copied, Copying, Pass};
use crate::{Backend, Instruction, KnownZeros, Level, Rewriter, Values, dead};

/// Workgroup variables are given this alignment, so that their accesses can be merged.
const WIDEST_ACCESS: u32 = 16;

/// Lowers each entry point of a module that is specialized and optimized. docs/passes.md says what is left.
///
/// Gives for each what is known of the bits of its values.
pub fn lower(module: &mut Module, backend: &dyn Backend) -> Result<Vec<KnownZeros>, Diagnostic> {
    let mut known = Vec::new();
    for global in module.globals.values_mut().iter_mut().filter(|global| global.space == AddressSpace::Workgroup) {
        if module.pool.layout(global.ty).size >= WIDEST_ACCESS {
            global.align = global.align.max(WIDEST_ACCESS);
        }
    }
    for place in 0..module.entry_points.len() {
        arrays::keep_out_of_scratch(module, place, backend.longest_selected_array());
        let Module { pool, globals, functions, entry_points, .. } = module;
        let entry = &entry_points[place];
        functions[entry.function].value_names.clear();
        let pass = Scalarizing { packs: backend.packs_halves() && pairs::has_any(pool, &functions[entry.function]) };
        let rewriter = Rewriter::new(pool, globals, Some(entry), Level::Full).for_backend(backend);
        let mut function = walk::copy(rewriter, pass, &functions[entry.function], functions)?.function;
        dead::remove(pool, &mut function);
        merge::merge_accesses(pool, &mut function);
        let rewriter = Rewriter::new(pool, globals, Some(entry), Level::Full).for_backend(backend).hoisting();
        let Copied { mut function, zeros, .. } = walk::copy(rewriter, address::Finishing, &function, functions)?;
        known.push(KnownZeros(zeros));
        dead::remove(pool, &mut function);
        functions[entry.function] = function;
    }
    Ok(known)
}

/// Makes each composite a `construct` of scalars, which is dead once nothing takes it whole.
struct Scalarizing {
    /// Whether arithmetic on vectors of 16-bit numbers is split into pairs only.
    packs: bool,
}

impl Pass for Scalarizing {
    const SPLITS_COMPOSITES: bool = true;
    const UNROLLS_PARTLY: bool = true;

    fn halves(&self) -> Halves {
        if self.packs { Halves::Paired } else { Halves::Apart }
    }

    fn instruction(&mut self, rewriter: &mut Rewriter<'_>, new: Instruction<'_>) -> Option<Value> {
        let (op, operands) = (new.op, new.operands);
        let results = match (op, new.attribute) {
            (Op::Construct, _) => return Some(rewriter.value(new)),
            (Op::Bitcast, _) if new.ty.is_scalar() && rewriter.type_of(operands[0]).is_scalar() => {
                return Some(rewriter.value(new));
            }
            _ if op.is_elementwise() && new.ty.is_scalar() => return Some(rewriter.scalar(new)),
            (Op::Extract, Attribute::Index(index)) => return Some(rewriter.extract(operands[0], index)),
            (Op::Chain | Op::PtrIndex | Op::PtrOffset, _) => return Some(rewriter.lower_step(new)),
            (Op::PtrDiff, Attribute::Element(_, stride)) => return Some(rewriter.lower_difference(new, stride)),
            (_, Attribute::Access(access)) if op != Op::Variable => return rewriter.lower_access(new, access),
            (_, Attribute::Opaque(id)) => {
                let name = Some(rewriter.pool[id].name.clone()).filter(|name| !name.is_empty());
                let name = name.unwrap_or_else(|| format!("opcode {}", rewriter.pool[id].opcode));
                rewriter.refuse(format!("{name} is not supported on this target"));
                None
            }
            _ if self.packs && pairs::is_packed(rewriter.pool, op, new.ty) => Some(rewriter.in_pairs(new)),
            _ => rewriter.scalarize(new),
        };
        match results {
            Some(leaves) => rewriter.join_leaves(new.ty, Halves::Apart, &mut leaves.into_iter()),
            None => Copying.instruction(rewriter, new),
        }
    }
}

impl Rewriter<'_> {
    /// Appends an elementwise operation on scalars.
    fn scalar(&mut self, new: Instruction<'_>) -> Value {
        match *new.operands {
            [value, count] if matches!(new.op, Op::Shl | Op::Lshr | Op::Ashr) => {
                let count = self.resize(count, Type::I32, Op::Zext);
                self.value(Instruction { operands: &[value, count], ..new })
            }
            _ => self.value(new),
        }
    }

    /// Whether `index` is the constant `place`.
    pub(crate) fn is_index(&mut self, index: Value, place: usize) -> Value {
        let place = self.pool.scalar(self.type_of(index), place as u64);
        self.op(Op::Ieq, &[index, place])
    }

    fn select(&mut self, condition: Value, one: Value, other: Value) -> Value {
        self.typed(Op::Select, self.type_of(one), &[condition, one, other])
    }

    /// Combines at least one value.
    fn combine(&mut self, op: Op, values: &[Value]) -> Value {
        values[1..].iter().fold(values[0], |all, &value| self.op(op, &[all, value]))
    }

    /// The leaves of the result of an operation on composites. Gives nothing for one that stays as it is.
    fn scalarize(&mut self, new: Instruction<'_>) -> Option<Values> {
        let (op, operands) = (new.op, new.operands);
        if op == Op::Ballot || operands.is_empty() || !(op.is_pure() || op.is_convergent()) {
            return None;
        }
        let [mut first, second, third] =
            [0, 1, 2].map(|place| operands.get(place).map_or_else(Values::new, |&it| self.leaves(it)));
        Some(match (op, new.attribute) {
            _ if op.is_elementwise() => {
                let fourth = operands.get(3).map_or_else(Values::new, |&it| self.leaves(it));
                let lists = &[first, second, third, fourth][..operands.len()];
                let count = self.pool.leaf_count(new.ty);
                let component = |place: usize| {
                    let operands: Values = lists.iter().map(|list| list[place.min(list.len() - 1)]).collect();
                    let ty = if op == Op::Select { self.type_of(operands[1]) } else { self.pool.component(new.ty) };
                    self.scalar(Instruction { ty, operands: &operands, ..new })
                };
                (0..count).map(component).collect()
            }
            (Op::CopyLogical, _) => first,
            (Op::Insert, Attribute::Index(index)) => {
                first[self.pool.leaf_range(new.ty, index)].copy_from_slice(&second);
                first
            }
            (Op::ExtractDynamic, _) => {
                let pick = |others, (place, &own)| {
                    let is_picked = self.is_index(second[0], place);
                    self.select(is_picked, own, others)
                };
                one(first.iter().enumerate().skip(1).fold(first[0], pick))
            }
            (Op::InsertDynamic, _) => {
                let replace = |(place, &old)| {
                    let is_picked = self.is_index(third[0], place);
                    self.select(is_picked, second[0], old)
                };
                first.iter().enumerate().map(replace).collect()
            }
            (Op::Any, _) => one(self.combine(Op::Or, &first)),
            (Op::All, _) => one(self.combine(Op::And, &first)),
            (Op::VoteEqual, _) => {
                let votes: Values = first.iter().map(|&leaf| self.op(op, &[leaf])).collect();
                one(self.combine(Op::And, &votes))
            }
            (Op::Bitcast, _) => self.reinterpret(&first, self.pool.component(new.ty)),
            _ if let Some(packing) = Packing::of(op) => self.lower_packing(packing, &first),
            _ if let Some(result) = self.lower_mask(new, &first) => one(result),
            _ => self.lower_geometry(new, [&first, &second, &third])?,
        })
    }
}

fn one(value: Value) -> Values {
    Values::from_slice(&[value])
}
