//! What a mesh shader's outputs must have in common with its modes.

use super::entry_points::Entry;
use super::{Checked, Spot, Validator};
use crate::{BuiltIn, Decoration, ExecutionMode as Mode, ExecutionModel as Model, Id, StorageClass};

impl<'a> Validator<'_, 'a> {
    /// Checks one variable of an entry point's interface.
    pub(super) fn check_primitives(&self, entry: &Entry<'_, 'a>, id: Id, at: Spot) -> Checked {
        let (model, storage) = (entry.model, self.types.of(id).storage);
        let expected = match model {
            Model::MeshEXT => StorageClass::Output,
            Model::Fragment => StorageClass::Input,
            _ => return Ok(()),
        };
        let is_in_place = storage == expected || !self.decorations.has(id, Decoration::PerPrimitiveEXT);
        ensure!(is_in_place, at, "in the {model} stage, only an {expected} can be per primitive");
        if !self.is_vulkan || storage != StorageClass::Output || model != Model::MeshEXT {
            return Ok(());
        }
        for decorated in self.built_ins_of(id) {
            let built_in = BuiltIn(decorated.value);
            let topology = match built_in {
                BuiltIn::PrimitivePointIndicesEXT => Some(Mode::OutputPoints),
                BuiltIn::PrimitiveLineIndicesEXT => Some(Mode::OutputLinesEXT),
                BuiltIn::PrimitiveTriangleIndicesEXT => Some(Mode::OutputTrianglesEXT),
                _ if built_in.is_per_primitive() => None,
                _ => continue,
            };
            if let Some(mode) = topology {
                ensure!(entry.has_mode(|other| other == mode), at, "under Vulkan, {built_in} needs the mode {mode}");
            } else {
                let marked = self.decorations.find(decorated.target, decorated.member, Decoration::PerPrimitiveEXT);
                ensure!(marked.is_some(), at, "under Vulkan, a mesh's {built_in} must be per primitive");
            }
            let (array, primitives) = (self.pointee(id), entry.parameter_of(Mode::OutputPrimitivesEXT).unwrap_or(0));
            ensure!(
                !array.is_array() || [0, primitives].contains(&array.count),
                at,
                "under Vulkan, {built_in} has an element for each of the {primitives} primitives, not {}",
                array.count
            );
        }
        Ok(())
    }
}
