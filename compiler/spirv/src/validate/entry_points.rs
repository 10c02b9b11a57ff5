//! Entry points: their modes, and what the functions that they reach may use.

use rustc_hash::{FxHashMap, FxHashSet};

use super::instruction::Uses;
use super::signature::Stages;
use super::{Checked, Limit, Reach, Spot, Validator};
use crate::error::one_of;
use crate::generated::typing::MODE_CHOICES;
use crate::{
    Api, BuiltIn, Capability, Category, Decoration, ExecutionMode as Mode, ExecutionModel, Id, Instruction, Kind, Op,
    Version,
};

/// One entry point, with its execution modes.
pub(super) struct Entry<'e, 'a> {
    pub(super) instruction: Instruction<'a>,
    pub(super) model: ExecutionModel,
    pub(super) interface: &'a [u32],
    modes: &'e [Instruction<'a>],
}

impl Entry<'_, '_> {
    pub(super) fn has_mode(&self, test: impl Fn(Mode) -> bool) -> bool {
        self.modes.iter().any(|mode| test(Mode(mode.arg(1))))
    }

    /// The first parameter of one of its modes.
    pub(super) fn parameter_of(&self, mode: Mode) -> Option<u32> {
        self.modes.iter().find(|other| other.arg(1) == mode.0).map(|mode| mode.arg(2))
    }

    /// The place of a variable of its interface.
    pub(super) fn at_variable(&self, index: usize) -> Spot {
        self.instruction.word(self.instruction.words().len() - self.interface.len() + index)
    }
}

impl<'a> Validator<'_, 'a> {
    pub(super) fn check_entry_points(&self, uses: &[Uses]) -> Checked {
        if self.capabilities.iter().any(|capability| capability.is_adding_entry_points()) {
            return Ok(());
        }
        let is_library = self.has(Capability::Linkage);
        let end = Spot::Header(self.module.words().len());
        ensure!(
            is_library || !self.entry_points.is_empty(),
            end,
            "a module needs an entry point, or the capability Linkage"
        );
        let mut modes: FxHashMap<_, _> = self.entry_points.iter().map(|entry| (entry.id(1), Vec::new())).collect();
        for mode in &self.modes {
            let Some(list) = modes.get_mut(&mode.id(0)) else {
                return Err(mode.at(0).fault(format_args!("{} is not an entry point", mode.id(0))));
            };
            list.push(*mode);
        }
        for (callee, spot) in uses.iter().flat_map(|uses| &uses.calls) {
            ensure!(
                !modes.contains_key(callee) || !self.is_shader,
                spot,
                "{callee} is an entry point, so it cannot be called"
            );
        }
        let functions: FxHashMap<_, _> =
            self.functions.iter().map(|function| function.start.defined()).zip(uses).collect();
        let mut names = FxHashSet::default();
        for &instruction in &self.entry_points {
            let ((name, interface), model) = (instruction.string(2), ExecutionModel(instruction.arg(0)));
            ensure!(names.insert((name, model)), instruction.at(2), "another {model} entry point has this name");
            let entry = Entry { instruction, model, interface, modes: &modes[&instruction.id(1)] };
            self.check_entry_function(instruction)?;
            self.check_modes(&entry)?;
            let reached = self.reached_from(instruction.id(1), &functions)?;
            reached.iter().flat_map(|uses| &uses.limits).try_for_each(|limit| check_limit(&entry, limit))?;
            self.check_interface(&entry, &reached)?;
        }
        Ok(())
    }

    fn check_entry_function(&self, entry: Instruction) -> Checked {
        let (id, at) = (entry.id(1), entry.at(1));
        let Some(function) = self.module.def(id).filter(|def| def.op() == Op::Function) else {
            return Err(at.fault(format_args!("{id} is not a function")));
        };
        ensure!(self.types.result_of(function).op == Op::TypeVoid, at, "an entry point must return void");
        let has_parameters = self.members(self.types.get(function.id(1))).len() > 1;
        ensure!(
            !has_parameters || ExecutionModel(entry.arg(0)) == ExecutionModel::Kernel,
            at,
            "only a kernel can have parameters"
        );
        ensure!(
            !self.decorations.has(id, Decoration::LinkageAttributes),
            at,
            "an entry point cannot have LinkageAttributes"
        );
        Ok(())
    }

    /// What `root` and each function that it calls use.
    fn reached_from<'u>(&self, root: Id, functions: &FxHashMap<Id, &'u Uses>) -> Checked<Vec<&'u Uses>> {
        let (mut reached, mut stack, mut next) = (Vec::new(), Vec::new(), Some(root));
        // Whether each function that was reached is still on the stack.
        let mut is_open = FxHashMap::default();
        loop {
            if let Some((id, uses)) = next.take().and_then(|id| Some((id, *functions.get(&id)?))) {
                reached.push(uses);
                is_open.insert(id, true);
                stack.push((id, uses.calls.iter()));
            }
            let Some((caller, calls)) = stack.last_mut() else { return Ok(reached) };
            match calls.next() {
                Some((callee, spot)) => match is_open.get(callee) {
                    Some(is_open) => ensure!(
                        !is_open || !self.is_vulkan,
                        spot,
                        "Vulkan has no recursion, and this call leads back to {callee}"
                    ),
                    None => next = Some(*callee),
                },
                None => {
                    is_open.insert(*caller, false);
                    stack.pop();
                }
            }
        }
    }

    fn check_modes(&self, entry: &Entry<'_, 'a>) -> Checked {
        let (model, whole, mut seen) = (entry.model, entry.instruction.whole(), FxHashSet::default());
        for &instruction in entry.modes {
            let (mode, at) = (Mode(instruction.arg(1)), instruction.at(1));
            let stages = Stages::of(Kind::ExecutionMode, mode.0);
            ensure!(stages.contains(model), at, "{mode} is for the stage {stages}, not {model}");
            ensure!(
                seen.insert((mode, mode.is_repeatable().then(|| instruction.arg(2)))),
                at,
                "the entry point already has {mode}"
            );
            let is_empty = matches!(mode, Mode::OutputVertices | Mode::OutputPrimitivesEXT) && instruction.arg(2) == 0;
            ensure!(
                !is_empty || model != ExecutionModel::MeshEXT || !self.is_vulkan,
                instruction.at(2),
                "under Vulkan, a mesh has at least one vertex and one primitive"
            );
            self.check_mode(instruction, mode)?;
        }
        for &(_, choices, is_required) in MODE_CHOICES.iter().filter(|(stages, ..)| stages.contains(model)) {
            let count = entry.modes.iter().filter(|mode| choices.contains(&mode.arg(1))).count();
            let names = || one_of(choices.iter().map(|mode| Mode(*mode)));
            ensure!(count <= 1, whole, "an entry point can have only one of {}", names());
            ensure!(count == 1 || !is_required, whole, "a {model} entry point needs the mode {}", names());
        }
        if self.is_vulkan && model == ExecutionModel::GLCompute && !entry.has_mode(Mode::is_sizing_workgroups) {
            let is_size =
                |(decoration, value)| decoration == Decoration::BuiltIn && BuiltIn(value) == BuiltIn::WorkgroupSize;
            let has_size =
                self.decorations.all().iter().any(|decorated| is_size((decorated.decoration, decorated.value)));
            ensure!(
                has_size,
                whole,
                "under Vulkan, a compute shader needs LocalSize, LocalSizeId or the WorkgroupSize built-in"
            );
        }
        Ok(())
    }

    fn check_mode(&self, instruction: Instruction<'a>, mode: Mode) -> Checked {
        let (Some(info), at) = (mode.info(), instruction.at(1)) else { return Ok(()) };
        let takes_ids = info.parameters.iter().any(|parameter| parameter.kind.category() == Category::Id);
        ensure!(
            takes_ids == (instruction.op() == Op::ExecutionModeId),
            at,
            "OpExecutionModeId is for the modes that take ids, and only for those"
        );
        for index in (2..instruction.args().len()).filter(|_| matches!(mode, Mode::LocalSizeId | Mode::LocalSizeHintId))
        {
            let size = instruction.id(index);
            ensure!(self.op_of(size).is_constant(), instruction.at(index), "{size} is not a constant");
            ensure!(self.constant(size) != Some(0), instruction.at(index), "a workgroup cannot be empty");
        }
        ensure!(mode != Mode::LocalSize || !instruction.args_from(2).contains(&0), at, "a workgroup cannot be empty");
        if let Api::Vulkan(vulkan) = self.target.api() {
            ensure!(!matches!(mode, Mode::OriginLowerLeft | Mode::PixelCenterInteger), at, "Vulkan has no {mode}");
            let has_ids = vulkan >= Version::V1_3 || self.options.allow_local_size_id;
            ensure!(mode != Mode::LocalSizeId || has_ids, at, "LocalSizeId needs Vulkan 1.3");
        }
        Ok(())
    }
}

pub(super) fn check_limit(entry: &Entry, &Limit { spot, subject, rule }: &Limit) -> Checked {
    let (model, function) = (entry.model, entry.instruction.id(1));
    match rule {
        Reach::Only(stages) => ensure!(
            stages.contains(model),
            spot,
            "{subject} is for the stage {stages}, and the {model} entry point {function} uses it"
        ),
        Reach::OutsideMeshes => ensure!(
            model != ExecutionModel::MeshEXT,
            spot,
            "{subject} is not allowed in the {model} stage, and the entry point {function} has one"
        ),
        Reach::Derivatives => {
            let has_quads = model == ExecutionModel::Fragment
                || model.is_compute_like() && entry.has_mode(Mode::is_derivative_group);
            ensure!(
                has_quads,
                spot,
                "{subject} needs the Fragment stage or a derivative group, and the {model} entry point {function} uses it"
            );
        }
        Reach::LooseReconvergence => ensure!(
            !entry.has_mode(Mode::is_reconverging),
            spot,
            "{subject} is not allowed with maximal reconvergence, which the entry point {function} asks for"
        ),
        Reach::Interlock => ensure!(
            entry.has_mode(Mode::is_interlock),
            spot,
            "{subject} needs an interlock mode on the entry point {function}"
        ),
    }
    Ok(())
}
