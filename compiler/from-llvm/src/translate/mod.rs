//! From the parsed module to the IR: [`Context`] holds what functions share, and a [`Body`] writes one function.

mod arithmetic;
mod atomics;
mod body;
mod calls;
mod casts;
mod composites;
mod control;
mod copies;
mod entry_points;
mod globals;
mod hlsl;
mod inline_types;
mod memory;
mod packets;
mod scopes;
mod types;
mod waves;
mod wide;

use std::fmt::Display;
use std::rc::Rc;

use opsmith_ir::{self as ir, Diagnostic, FunctionId, GlobalId, Position};
use rustc_hash::FxHashMap;

use crate::layout::DataLayout;
use crate::platform::Platform;
use crate::syntax::{self, SymbolId};
use crate::{Options, Output, Result};
use body::{Body, Item};

struct Context<'a> {
    source: &'a syntax::Module<'a>,
    options: &'a Options,
    platform: Platform,
    layout: DataLayout,
    /// Whether the entry points are HLSL's. Then every call is inlined, and handles are followed to their resources.
    is_shader: bool,
    ir: ir::Module,
    /// What is being translated.
    position: Position,
    types: Vec<Option<types::TypeInfo>>,
    type_depth: usize,
    member_offsets: FxHashMap<syntax::TypeId, Box<[u32]>>,
    /// Nameless structs, by their members.
    tuples: FxHashMap<Box<[ir::Type]>, ir::Type>,
    globals: FxHashMap<SymbolId, GlobalId>,
    scratch: FxHashMap<ir::Type, ir::Value>,
    functions: FxHashMap<SymbolId, FunctionId>,
    library: FxHashMap<SymbolId, Option<opsmith_library::Function>>,
    outlines: FxHashMap<SymbolId, Rc<body::Outline>>,
    /// The globals that lack their initializers, and the functions that lack their bodies.
    unfinished: Vec<SymbolId>,
    /// A shader's global constructors and destructors.
    structors: Vec<SymbolId>,
    resources: hlsl::Resources,
}

pub(crate) fn module(source: &syntax::Module<'_>, options: &Options) -> Result<Output> {
    let platform = Platform::of(source)?;
    let mut layout = DataLayout::parse(source.data_layout);
    if layout.is_big_endian {
        return Err(Diagnostic::new(source.triple_position, "a big-endian data layout is not supported"));
    }
    let is_narrow = match source.triple.split('-').next().unwrap_or_default() {
        "" => source.data_layout.is_empty() && options.narrow_pointers,
        architecture => architecture == "spir" || architecture.starts_with("spirv32") || platform == Platform::DirectX,
    };
    let pointer_bits = *layout.pointer_bits.get_or_insert(if is_narrow { 32 } else { 64 });
    let mut cx = Context {
        source,
        options,
        platform,
        layout,
        is_shader: source.functions().any(|(_, function)| entry_points::shader_kind(source, function).is_some()),
        ir: ir::Module::default(),
        position: Position::Unknown,
        types: vec![None; source.types.len()],
        type_depth: 0,
        member_offsets: FxHashMap::default(),
        tuples: FxHashMap::default(),
        globals: FxHashMap::default(),
        scratch: FxHashMap::default(),
        functions: FxHashMap::default(),
        library: FxHashMap::default(),
        outlines: FxHashMap::default(),
        unfinished: Vec::new(),
        structors: Vec::new(),
        resources: hlsl::Resources::default(),
    };
    cx.ir.pool.addressing = platform.addressing(pointer_bits == 32);
    cx.read_versions()?;
    cx.translate_roots()?;
    while let Some(symbol) = cx.unfinished.pop() {
        cx.position = source.symbol(symbol).position;
        match source.function(symbol) {
            Some(_) => cx.finish_function(symbol)?,
            None => cx.finish_global(symbol)?,
        }
    }
    let (resources, clashes) = cx.bind_resources()?;
    let wave_size = waves::expected_lanes(source, &cx.ir);
    Ok(Output { module: cx.ir, resources, clashes, wave_size })
}

impl Context<'_> {
    #[cold]
    fn error(&self, message: impl Display) -> Diagnostic {
        Diagnostic::new(self.position, message)
    }

    #[cold]
    fn refuse<T>(&self, what: impl Display) -> Result<T> {
        Err(self.error(format_args!("{what} is not supported")))
    }
}
