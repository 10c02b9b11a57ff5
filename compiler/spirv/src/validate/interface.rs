//! The variables of an entry point: its interface, built-ins and locations.

use rustc_hash::FxHashSet;

use super::decorations::Decorated;
use super::entry_points::{Entry, check_limit};
use super::instruction::Uses;
use super::signature::{Check, Stages, describe};
use super::types::{Type, class, holds, shape};
use super::{Checked, Limit, Reach, Spot, Validator};
use crate::generated::typing::BUILT_INS;
use crate::{
    BuiltIn, Decoration as D, ExecutionMode, ExecutionModel as Model, Id, Kind, Op, StorageClass as S, Version,
};

/// Locations from here on are not checked for clashes, so that a huge array costs little.
const LOCATIONS: u64 = 4096;

/// The components that an entry point's inputs and outputs take.
struct Locations {
    /// Each component, after its space and its location.
    taken: FxHashSet<(Space, u64, u32)>,
    space: Space,
    spot: Spot,
}

/// Locations clash only within one of these.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Space {
    is_output: bool,
    is_patch: bool,
    index: u32,
    stream: u32,
}

fn built_in_rule(built_in: u32) -> Option<(&'static [Check], Stages, Stages)> {
    let (_, checks, input, output) = BUILT_INS[BUILT_INS.binary_search_by_key(&built_in, |row| row.0).ok()?];
    Some((checks, input, output))
}

impl<'a> Validator<'_, 'a> {
    /// Checks a built-in's type and storage class, which do not depend on the stage.
    pub(super) fn check_built_in(&self, decorated: &Decorated) -> Checked {
        let (built_in, whole) = (BuiltIn(decorated.value), decorated.instruction.whole());
        let has = |decoration| self.decorations.find(decorated.target, decorated.member, decoration).is_some();
        ensure!(!has(D::Location) && !has(D::Component), whole, "a built-in cannot have a location");
        let is_level =
            matches!(built_in, BuiltIn::TessLevelInner | BuiltIn::TessLevelOuter) && decorated.member.is_none();
        ensure!(!is_level || has(D::Patch), whole, "under Vulkan, {built_in} must be a Patch");
        let Some((checks, input, output)) = built_in_rule(built_in.0) else { return Ok(()) };
        let (ty, storage) = (self.decorated_type(decorated), self.types.of(decorated.target).storage);
        // What passes between stages may have an element for each vertex or primitive.
        let is_arrayed = ty.is_array()
            && output != Stages(0)
            && self.first_failure(checks, self.types.get(ty.element), &[]).is_none();
        if let Some((check, _)) = self.first_failure(checks, ty, &[]).filter(|_| !is_arrayed && ty.id != Id(0)) {
            return Err(whole.fault(format_args!("for {built_in} under Vulkan, {}", describe(check, None))));
        }
        let exists = storage == S::Input && input != Stages(0) || storage == S::Output && output != Stages(0);
        ensure!(
            exists || !self.op_of(decorated.target).is_variable(),
            whole,
            "under Vulkan, {built_in} cannot be in {storage} memory"
        );
        Ok(())
    }

    pub(super) fn check_interface(&self, entry: &Entry<'_, 'a>, reached: &[&Uses]) -> Checked {
        let (lists_all, mut listed) = (self.version >= Version::V1_4, FxHashSet::default());
        let mut locations =
            Locations { taken: FxHashSet::default(), space: Space::default(), spot: entry.instruction.whole() };
        let mut built_ins = FxHashSet::default();
        for (index, id) in
            entry.interface.iter().map(|id| Id(*id)).enumerate().filter(|(_, id)| !self.unknown_ids.contains(id))
        {
            let (at, storage) = (entry.at_variable(index), self.types.of(id).storage);
            let is_varying = matches!(storage, S::Input | S::Output);
            ensure!(self.op_of(id).is_variable() && storage != S::Function, at, "{id} is not a global variable");
            ensure!(is_varying || lists_all, at, "before SPIR-V 1.4, an interface lists only inputs and outputs");
            let is_new = listed.insert(id);
            ensure!(is_new || !lists_all, at, "{id} is listed twice");
            let block = self.types.innermost(self.pointee(id));
            ensure!(
                !block.has(holds::BUILT_IN) || self.is_block(block),
                at,
                "a structure of built-ins must be a Block"
            );
            self.check_primitives(entry, id, at)?;
            if is_new && self.is_vulkan && is_varying {
                for decorated in self.built_ins_of(id) {
                    ensure!(
                        built_ins.insert((storage, decorated.value)),
                        at,
                        "{} is in this interface twice",
                        BuiltIn(decorated.value)
                    );
                }
                locations.spot = at;
                self.check_varying(entry, id, storage, &mut locations)?;
            }
        }
        let mut seen = FxHashSet::default();
        for &(id, spot) in reached.iter().flat_map(|uses| &uses.variables).filter(|(id, _)| seen.insert(*id)) {
            let (storage, function) = (self.types.of(id).storage, entry.instruction.id(1));
            let must_be_listed = lists_all || matches!(storage, S::Input | S::Output);
            ensure!(
                !must_be_listed || listed.contains(&id),
                spot,
                "the entry point {function} uses {id}, so its interface must list it"
            );
            if self.is_vulkan {
                self.check_used_variable(entry, id, storage, spot)?;
            }
        }
        let is_single =
            |id: &&Id| self.types.of(**id).storage.is_once_per_entry_point() && self.is_vulkan && !self.binds_heaps();
        let mut candidates: Vec<_> =
            listed.union(&seen).filter(is_single).map(|id| self.types.of(*id).storage).collect();
        candidates.sort();
        if let Some(&[storage, _]) = candidates.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(entry
                .instruction
                .whole()
                .fault(format_args!("under Vulkan, an entry point has only one variable in {storage} memory")));
        }
        Ok(())
    }

    pub(super) fn pointee(&self, variable: Id) -> &Type {
        self.types.get(self.types.of(variable).element)
    }

    /// The built-in that a variable is, or those of its members.
    pub(super) fn built_ins_of(&self, variable: Id) -> impl Iterator<Item = &Decorated<'a>> {
        let block = self.types.innermost(self.pointee(variable));
        let all = self.decorations.of(variable).iter().chain(self.decorations.of(block.id));
        all.filter(|decorated| decorated.decoration == D::BuiltIn)
    }

    fn check_used_variable(&self, entry: &Entry, id: Id, storage: S, spot: Spot) -> Checked {
        let subject = storage.name().unwrap_or_default();
        check_limit(entry, &Limit { spot, subject, rule: Reach::Only(Stages::of(Kind::StorageClass, storage.0)) })?;
        for built_in in self.built_ins_of(id).map(|decorated| BuiltIn(decorated.value)) {
            let Some((_, input, output)) = built_in_rule(built_in.0) else { continue };
            let (model, stages) = (entry.model, if storage == S::Input { input } else { output });
            ensure!(stages.contains(model), spot, "under Vulkan, the {model} stage has no {storage} {built_in}");
            let replaces =
                built_in != BuiltIn::FragDepth || entry.has_mode(|mode| mode == ExecutionMode::DepthReplacing);
            ensure!(replaces, spot, "FragDepth needs the mode DepthReplacing");
        }
        Ok(())
    }

    fn check_varying(&self, entry: &Entry, id: Id, storage: S, locations: &mut Locations) -> Checked {
        let (model, at, is_output, mut ty) = (entry.model, locations.spot, storage == S::Output, self.pointee(id));
        let has = |decoration| self.decorations.has(id, decoration);
        if matches!((model, is_output), (Model::Vertex, false) | (Model::Fragment, true)) {
            let is_interpolated =
                self.decorations.of(id).iter().any(|decorated| decorated.decoration.is_interpolation());
            ensure!(!is_interpolated, at, "under Vulkan, a {model} {storage} is not interpolated");
        }
        let is_discrete = ty.is(class::INT, shape::SCALAR | shape::VECTOR) || ty.op == Op::TypeFloat && ty.width == 64;
        if model == Model::Fragment && !is_output && is_discrete {
            ensure!(
                has(D::Flat),
                at,
                "under Vulkan, {id} must be Flat, since integers and doubles are not interpolated"
            );
        }
        ensure!(!has(D::Index) || model == Model::Fragment, at, "only a fragment's output has an Index");
        ensure!(
            !has(D::PerVertexKHR) || model == Model::Fragment && ty.is_array(),
            at,
            "PerVertexKHR is for a fragment's input arrays"
        );
        if model > Model::Fragment || has(D::BuiltIn) || ty.has(holds::BUILT_IN | holds::UNKNOWN) {
            return Ok(());
        }
        let is_arrayed = match model {
            Model::TessellationControl => !has(D::Patch),
            Model::TessellationEvaluation => !is_output && !has(D::Patch),
            Model::Geometry => !is_output,
            _ => has(D::PerVertexKHR),
        };
        if is_arrayed && ty.is_array() {
            ty = self.types.get(ty.element);
        }
        let value = |target, member, decoration| self.decorations.value(target, member, decoration);
        locations.space = Space {
            is_output,
            is_patch: has(D::Patch),
            index: value(id, None, D::Index).unwrap_or(0),
            stream: value(id, None, D::Stream).unwrap_or(0),
        };
        if let Some(location) = value(id, None, D::Location) {
            return self
                .take_locations(ty, location.into(), value(id, None, D::Component).unwrap_or(0), locations)
                .map(drop);
        }
        ensure!(self.decorations.has(ty.id, D::Block), at, "under Vulkan, {id} needs a Location");
        for (index, member) in (0..).zip(self.members(ty)) {
            let Some(location) = value(ty.id, Some(index), D::Location) else {
                return Err(at.fault(format_args!("under Vulkan, member {index} of {id} needs a Location")));
            };
            let component = value(ty.id, Some(index), D::Component).unwrap_or(0);
            self.take_locations(self.types.get(Id(*member)), location.into(), component, locations)?;
        }
        Ok(())
    }

    /// Takes the components of a value at `location`, and gives the location after it.
    fn take_locations(&self, ty: &Type, mut location: u64, component: u32, locations: &mut Locations) -> Checked<u64> {
        let at = locations.spot;
        if ty.shape & (shape::SCALAR | shape::VECTOR) != 0 {
            let (first, count) = (component.min(3), ty.count.min(4) * if ty.width == 64 { 2 } else { 1 });
            for (location, component) in
                (first..first + count).map(|place| (location + u64::from(place / 4), place % 4))
            {
                let is_free = locations.taken.insert((locations.space, location, component));
                ensure!(is_free, at, "another variable already has component {component} of location {location}");
            }
            return Ok(location + u64::from((first + count).div_ceil(4)));
        }
        let is_composite = matches!(ty.op, Op::TypeStruct | Op::TypeArray | Op::TypeMatrix);
        ensure!(is_composite, at, "a {} cannot have a location", ty.id);
        let has_own = self.decorations.of(ty.id).iter().any(|decorated| decorated.decoration == D::Location);
        ensure!(!has_own, at, "the members of {} cannot have locations, since what holds them has one", ty.id);
        for part in (0..ty.count).map_while(|index| self.part_of(ty, Some(index.into()))) {
            if location >= LOCATIONS {
                break;
            }
            // An empty structure counts too, or nested arrays of them would never reach the limit.
            location = self.take_locations(part, location, component, locations)?.max(location + 1);
        }
        Ok(location)
    }
}
