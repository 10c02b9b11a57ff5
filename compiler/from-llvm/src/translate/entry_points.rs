//! Where translation starts: kernels, shaders with their constructors, or a library's exports.

use opsmith_ir::{Annotation, Attribute, EntryPoint, Linkage, Op, Stage, Value, Version};
use opsmith_spirv::ExecutionMode;

use super::{Body, Context};
use crate::syntax::{self, Definition, Kind, SymbolId};
use crate::{Result, platform};

/// The value of `hlsl.shader`, if the function is a shader's entry point.
pub(super) fn shader_kind<'a>(module: &syntax::Module<'a>, function: &syntax::Function<'a>) -> Option<&'a str> {
    module.attribute(&function.attributes, "hlsl.shader").filter(|_| !function.blocks.is_empty())
}

fn is_kernel(function: &syntax::Function<'_>) -> bool {
    matches!(function.convention, "spir_kernel" | "amdgpu_kernel") && !function.blocks.is_empty()
}

impl<'a> Context<'a> {
    pub(super) fn read_versions(&mut self) -> Result<()> {
        let stated = self.source.named("dx.valver").find_map(|numbers| match numbers {
            [major, minor] => Some(Version { major: major.integer()?, minor: minor.integer()? }),
            _ => None,
        });
        self.ir.shader_model = platform::shader_model(self.source.triple);
        self.ir.validator_version = self.options.validator_version.or(stated);
        match (self.ir.validator_version, self.ir.shader_model) {
            (Some(validator), Some(model)) => platform::check_validator(validator, model, self.source.triple_position),
            _ => Ok(()),
        }
    }

    pub(super) fn translate_roots(&mut self) -> Result<()> {
        let module = self.source;
        let (constructors, mut destructors) =
            (self.structor_list("llvm.global_ctors")?, self.structor_list("llvm.global_dtors")?);
        destructors.reverse();
        let mut states = vec![None; module.symbols.len()];
        for &symbol in constructors.iter().chain(&destructors) {
            self.refuse_recursion(symbol, &mut states)?;
            self.structors.extend(self.is_shader.then_some(symbol));
        }
        let mut functions: Vec<_> = module.functions().collect();
        functions.sort_by_key(|(symbol, _)| line(module.symbol(*symbol).position));
        for &(symbol, function) in &functions {
            self.position = module.symbol(symbol).position;
            if let Some(kind) = shader_kind(module, function) {
                self.refuse_recursion(symbol, &mut states)?;
                self.shader(symbol, function, kind, [&constructors, &destructors])?;
            } else if is_kernel(function) && !(constructors.is_empty() && destructors.is_empty()) {
                return self.refuse("a global constructor or destructor beside a kernel");
            } else if is_kernel(function) && !self.is_shader {
                self.refuse_recursion(symbol, &mut states)?;
                self.kernel(symbol, function)?;
            } else if function.convention.starts_with("amdgpu_") && function.convention != "amdgpu_gfx" {
                return self.refuse(format_args!("the calling convention `{}`", function.convention));
            }
        }
        if self.ir.entry_points.is_empty() {
            self.exports(&mut states)?;
        }
        Ok(())
    }

    fn exports(&mut self, states: &mut [Option<bool>]) -> Result<()> {
        for (id, symbol) in (0..).zip(&self.source.symbols).filter(|(_, symbol)| symbol.is_visible) {
            self.position = symbol.position;
            let linkage = Linkage::Export(symbol.name.to_string());
            match &symbol.definition {
                Definition::Function(source) if !source.blocks.is_empty() => {
                    self.refuse_recursion(id, states)?;
                    let function = self.function(id, source)?;
                    self.ir.functions[function].linkage = linkage;
                }
                Definition::Function(source)
                    if !symbol.name.starts_with("llvm.")
                        && !source.is_variadic
                        && opsmith_library::Function::from_symbol(&symbol.name).is_none() =>
                {
                    self.function(id, source)?;
                }
                Definition::Variable(variable) if variable.initializer.is_some() => {
                    let global = self.global(id, variable)?;
                    self.ir.globals[global].linkage = linkage;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The functions of `llvm.global_ctors` or `llvm.global_dtors`, each once, by rising priority.
    fn structor_list(&mut self, name: &str) -> Result<Vec<SymbolId>> {
        let module = self.source;
        let Some(list) = module.find(name) else { return Ok(Vec::new()) };
        self.position = module.symbol(list).position;
        let initializer = module.variable(list).and_then(|list| list.initializer);
        let mut entries = Vec::new();
        for entry in initializer.map_or(&[][..], |initializer| module.elements(initializer.value)) {
            let [priority, function, ..] = module.elements(entry.value) else { continue };
            let Some(symbol) = module.symbol_behind(function.value) else { continue };
            if !module
                .function(symbol)
                .is_some_and(|function| !function.blocks.is_empty() && function.parameters.is_empty())
            {
                let cause =
                    format!("`{}` must be a function of this module with no parameters", module.symbol(symbol).name);
                return Err(self.error(cause));
            }
            entries.push((priority.value.integer(), symbol));
        }
        entries.sort_by_key(|entry| entry.0);
        let mut seen = rustc_hash::FxHashSet::default();
        Ok(entries.into_iter().map(|entry| entry.1).filter(|symbol| seen.insert(*symbol)).collect())
    }

    fn kernel(&mut self, symbol: SymbolId, source: &syntax::Function<'a>) -> Result<()> {
        let (module, declared) = (self.source, self.source.symbol(symbol));
        let signature = self.signature(symbol, source, true)?;
        let function = self.fill(symbol, signature)?;
        let mut entry = EntryPoint::new(declared.name.clone(), self.ir.functions.push(function), Stage::Kernel);
        self.position = declared.position;
        if let Some(size) = declared.attachment("reqd_work_group_size") {
            entry.workgroup_size = Some(self.workgroup_size(module.tuple(size).iter().map(syntax::Metadata::integer))?);
        }
        let range = module.attribute(&source.attributes, "amdgpu-flat-work-group-size");
        entry.max_workgroup_invocations = range.and_then(|range| range.split_once(',')?.1.trim().parse().ok());
        self.ir.entry_points.push(entry);
        Ok(())
    }

    fn workgroup_size(&mut self, sizes: impl Iterator<Item = Option<u32>>) -> Result<[Value; 3]> {
        let sizes: Option<Vec<_>> = sizes.map(|size| Some(self.ir.pool.i32(size.filter(|size| *size > 0)?))).collect();
        sizes
            .and_then(|sizes| sizes.try_into().ok())
            .ok_or_else(|| self.error("a workgroup's size is three numbers above 0"))
    }

    fn shader(
        &mut self,
        symbol: SymbolId,
        source: &'a syntax::Function<'a>,
        kind: &str,
        structors: [&[SymbolId]; 2],
    ) -> Result<()> {
        let (module, declared) = (self.source, self.source.symbol(symbol));
        let stage = match kind {
            "compute" => Stage::Compute,
            "vertex" => Stage::Vertex,
            "pixel" => Stage::Fragment,
            _ => return self.refuse(format_args!("an HLSL {kind} shader")),
        };
        if !source.parameters.is_empty() || source.result != syntax::TypeId::VOID {
            return Err(
                self.error("a shader's entry point has no parameters and no result; semantics come from intrinsics")
            );
        }
        let signature = self.signature(symbol, source, false)?;
        let [constructors, destructors] =
            structors.map(|list| list.iter().copied().filter(|structor| !is_inlined(module, source, *structor)));
        let mut body = Body::new(self, signature);
        for callee in constructors.chain([symbol]).chain(destructors) {
            module.function(callee).map(|function| body.inline(callee, function, &[])).transpose()?;
        }
        body.build().inst(Op::Return, Attribute::None, &[]);
        let function = body.function;
        let mut entry = EntryPoint::new(declared.name.clone(), self.ir.functions.push(function), stage);
        if stage == Stage::Compute {
            let sizes = module.attribute(&source.attributes, "hlsl.numthreads").unwrap_or("1,1,1").split(',');
            entry.workgroup_size = Some(self.workgroup_size(sizes.map(|size| size.trim().parse().ok()))?);
        }
        if stage == Stage::Fragment {
            let mode = ExecutionMode::OriginUpperLeft;
            entry.modes.push(Annotation { name: mode.to_string(), kind: mode.0, operands: Vec::new() });
        }
        self.ir.entry_points.push(entry);
        Ok(())
    }
}

/// For a library clang keeps the lists beside the calls that it places, and its optimizer then inlines those calls.
fn is_inlined(module: &syntax::Module<'_>, entry: &syntax::Function<'_>, structor: SymbolId) -> bool {
    let calls_it = |inst: &syntax::Inst<'_>| {
        matches!(inst.kind, Kind::Call { .. }) && module.symbol_behind(module.operands(inst)[0].value) == Some(structor)
    };
    module.triple.ends_with("-library")
        && module.named("llvm.ident").flatten().filter_map(syntax::Metadata::text).any(|text| text.contains("clang"))
        && module
            .function(structor)
            .is_some_and(|function| module.attribute(&function.attributes, "alwaysinline").is_some())
        && !entry.insts.iter().any(calls_it)
}

fn line(position: opsmith_ir::Position) -> u32 {
    if let opsmith_ir::Position::Text { line, .. } = position { line } else { 0 }
}
