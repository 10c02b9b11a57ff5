//! Writes a module. Structs, constants and opaque SPIR-V are declared when they are first used.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::is_word_part;
use super::names::{self, Switches, word};
use crate::{
    Access, Annotation, Attribute, Constant, Denormals, EntryPoint, Flags, Function, FunctionId, Global, GlobalId,
    ImageOptions, ImageType, Inst, Layout, Linkage, Module, Op, OpaqueId, OpaqueOperand, Pool, Position, Region,
    Signedness, Stage, StructId, Sync, Type, TypeData, Value,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Value(Value),
    Struct(StructId),
    Opaque(OpaqueId),
    Global(GlobalId),
    Function(FunctionId),
    Label(Inst),
}

pub(super) struct Printer<'a> {
    pool: &'a Pool,
    spellings: FxHashMap<Item, String>,
    /// How often each name was given. Unnamed items count under their bare sigil.
    uses: FxHashMap<String, u32>,
    value_names: FxHashMap<Value, &'a str>,
    targets: FxHashSet<Inst>,
    declarations: String,
    out: String,
}

fn plain_or_quoted(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_word_part);
    if is_plain { name.to_owned() } else { format!("{name:?}") }
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn option(keyword: &str, value: Option<impl std::fmt::Display>) -> String {
    value.map(|value| format!(" {keyword} {value}")).unwrap_or_default()
}

fn flag(keyword: &str, is_set: bool) -> String {
    if is_set { format!(" {keyword}") } else { String::new() }
}

fn switches<T>(words: Switches<T>, mut item: T, state: bool) -> String {
    words.iter().map(|(field, word)| flag(word, *field(&mut item) == state)).collect()
}

fn signed(signedness: Signedness) -> String {
    flag("signed", signedness == Signedness::Signed)
}

fn layout(layout: Option<Layout>) -> String {
    option("size", layout.map(|layout| format!("{} align {}", layout.size, layout.align)))
}

fn linkage(linkage: &Linkage) -> String {
    match linkage {
        Linkage::Internal => String::new(),
        Linkage::Export(name) => format!(" export {name:?}"),
        Linkage::Import(name) => format!(" import {name:?}"),
    }
}

fn position(position: Position) -> String {
    match position {
        Position::Source { file, line, column } => format!(" at {}:{line}:{column}", file.0),
        _ => String::new(),
    }
}

fn sync(sync: Sync) -> String {
    let memory = switches(names::MEMORY_KINDS, sync.memory, true);
    format!("{} {}{memory}", word(names::SCOPES, sync.scope), word(names::ORDERINGS, sync.ordering))
}

fn image(image: ImageType) -> String {
    let parts = [
        format!("{} {}", word(names::DIMS, image.dim), word(names::SCALARS, image.texel)),
        signed(image.signedness),
        switches(names::IMAGE_TRAITS, image, true),
        flag(word(names::DEPTHS, image.depth), image.depth != Some(false)),
        option("format", Some(image.format).filter(|&format| format != 0)),
    ];
    parts.concat()
}

fn number(ty: Type, bits: u64) -> String {
    match ty {
        Type::BOOL => (bits != 0).to_string(),
        _ if ty.is_float() && ty.decode_float(bits).is_nan() => format!("{bits:#x}"),
        Type::F16 | Type::F32 => format!("{:?}", ty.decode_float(bits) as f32),
        Type::F64 => format!("{:?}", f64::from_bits(bits)),
        _ if (-4096..=65536).contains(&ty.sign_extend(bits)) => ty.sign_extend(bits).to_string(),
        _ => format!("{bits:#x}"),
    }
}

/// Names, types and constants.
impl<'a> Printer<'a> {
    pub(super) fn new(pool: &'a Pool) -> Self {
        let (spellings, uses, value_names, targets, declarations, out) = Default::default();
        Self { pool, spellings, uses, value_names, targets, declarations, out }
    }

    fn christen(&mut self, item: Item, sigil: char, name: Option<&str>) -> String {
        let base = format!("{sigil}{}", name.map(plain_or_quoted).unwrap_or_default());
        let uses = self.uses.entry(base.clone()).or_default();
        let spelling = match (name, *uses) {
            (None, number) => format!("{base}{number}"),
            (_, 0) => base,
            (_, number) => format!("{base}.{number}"),
        };
        *uses += 1;
        self.spellings.insert(item, spelling.clone());
        spelling
    }

    fn spelling(&self, item: Item) -> String {
        self.spellings.get(&item).cloned().unwrap_or_else(|| format!("<undefined {item:?}>"))
    }

    pub(super) fn ty(&mut self, ty: Type) -> String {
        let stride = |stride: Option<u32>| stride.map(|stride| format!(", stride {stride}")).unwrap_or_default();
        match self.pool[ty] {
            TypeData::Vector { element, len } if element.is_scalar() && len > 1 => {
                format!("{}x{len}", self.ty(element))
            }
            TypeData::Vector { element, len } => format!("vector<{}, {len}>", self.ty(element)),
            TypeData::Column { vector, stride } => format!("column<{}, stride {stride}>", self.ty(vector)),
            TypeData::Matrix { column, columns, layout } => {
                let major = flag("row_major", layout.is_some_and(|layout| layout.row_major));
                format!("matrix<{}, {columns}{}{major}>", self.ty(column), stride(layout.map(|layout| layout.stride)))
            }
            TypeData::Array { element, len, stride: stated } => {
                let len = len.map(|len| format!("; {}", self.value(len))).unwrap_or_default();
                format!("[{}{len}{}]", self.ty(element), stride(stated))
            }
            TypeData::Struct(id) => self.structure(id),
            TypeData::Pointer(space) => format!("ptr<{space}>"),
            TypeData::Image(it) => format!("image<{}>", image(it)),
            TypeData::Sampler => "sampler".to_owned(),
            TypeData::SampledImage(it) => format!("sampled_image<{}>", image(it)),
            TypeData::Opaque(id) => self.opaque(id),
            _ => word(names::SCALARS, ty).to_owned(),
        }
    }

    fn structure(&mut self, id: StructId) -> String {
        if let Some(spelling) = self.spellings.get(&Item::Struct(id)) {
            return spelling.clone();
        }
        let declaration = &self.pool[id];
        let name = self.christen(Item::Struct(id), '$', declaration.name.as_deref());
        let mut text = format!("struct {name}{}{}", flag("block", declaration.is_block), layout(declaration.layout));
        text += &(self.annotations("decorate", &declaration.decorations) + " {\n");
        for member in &declaration.members {
            let name = member.name.as_deref().map(|name| plain_or_quoted(name) + ": ").unwrap_or_default();
            text += &format!("  {name}{}{}", self.ty(member.ty), option("offset", member.offset));
            text += &(signed(member.signedness) + &switches(names::QUALIFIERS, member.qualifiers, true));
            text += &(self.annotations("decorate", &member.decorations) + ",\n");
        }
        self.declarations += &(text + "}\n");
        name
    }

    fn opaque(&mut self, id: OpaqueId) -> String {
        if let Some(spelling) = self.spellings.get(&Item::Opaque(id)) {
            return spelling.clone();
        }
        let opaque = &self.pool[id];
        let name = self.christen(Item::Opaque(id), '!', Some(opaque.name.as_str()).filter(|name| !name.is_empty()));
        let parts = [
            format!("opaque {name} = {:?} {}", opaque.name, opaque.opcode),
            self.opaque_operands(&opaque.operands),
            option("set", opaque.set.as_ref().map(|set| format!("{set:?}"))),
            option("pointee", opaque.pointee.map(|ty| self.ty(ty))),
            signed(opaque.signedness),
            switches(names::LACKED_EFFECTS, opaque.effects, false),
            layout(opaque.layout),
            self.annotations("decorate", &opaque.decorations),
        ];
        self.declarations += &(parts.concat() + "\n");
        name
    }

    fn opaque_operands(&mut self, operands: &[OpaqueOperand]) -> String {
        let list = joined(operands.iter().map(|operand| match *operand {
            OpaqueOperand::Word(word) => word.to_string(),
            OpaqueOperand::Text(ref text) => format!("{text:?}"),
            OpaqueOperand::StringId(ref text) => format!("string {text:?}"),
            OpaqueOperand::Type(ty, sign) => format!("type {}{}", self.ty(ty), signed(sign)),
            OpaqueOperand::Constant(value, sign) => format!("const {}{}", self.value(value), signed(sign)),
            OpaqueOperand::Function(id) => format!("callee {}", self.spelling(Item::Function(id))),
            OpaqueOperand::Value(sign) => format!("value{}", signed(sign)),
        }));
        if operands.is_empty() { list } else { format!(" ({list})") }
    }

    fn annotations(&mut self, keyword: &str, annotations: &[Annotation]) -> String {
        let one =
            |it: &Annotation| format!(" {keyword} {:?} {}{}", it.name, it.kind, self.opaque_operands(&it.operands));
        annotations.iter().map(one).collect()
    }

    fn value(&mut self, value: Value) -> String {
        self.value_as(value, &[Type::I32, Type::F32, Type::BOOL])
    }

    /// A value, without its type if that is one of the `implied`.
    fn value_as(&mut self, value: Value, implied: &[Type]) -> String {
        let (Some(constant), Some(ty)) = (self.pool.get(value), self.pool.type_of(value)) else {
            return self.spelling(Item::Value(value));
        };
        let is_inline = match constant {
            Constant::Global(id) => return self.spelling(Item::Global(*id)),
            Constant::Composite(_) => self.pool.components(ty) > 1,
            other => matches!(other, Constant::Scalar(_) | Constant::Zero | Constant::Undefined),
        };
        if !is_inline {
            return self.declared_constant(value, ty, constant);
        }
        let is_plain = matches!(*constant, Constant::Scalar(bits) if !ty.is_float() || !ty.decode_float(bits).is_nan());
        let body = self.constant(ty, constant);
        if is_plain && implied.contains(&ty) { body } else { format!("{} {body}", self.ty(ty)) }
    }

    fn declared_constant(&mut self, value: Value, ty: Type, constant: &Constant) -> String {
        if let Some(spelling) = self.spellings.get(&Item::Value(value)) {
            return spelling.clone();
        }
        let (ty, body) = (self.ty(ty), self.constant(ty, constant));
        let name = self.christen(Item::Value(value), '#', self.value_names.get(&value).copied());
        self.declarations += &format!("const {name}: {ty} = {body}\n");
        name
    }

    fn constant(&mut self, ty: Type, constant: &Constant) -> String {
        match *constant {
            Constant::Scalar(bits) => number(ty, bits),
            Constant::Composite(ref parts) => {
                let types = (0..).map(|place| self.pool.declared_element(ty, place));
                let parts: Vec<_> = parts.iter().zip(types).collect();
                format!("({})", joined(parts.into_iter().map(|(&part, ty)| self.value_as(part, ty.as_slice()))))
            }
            Constant::Zero => "zero".to_owned(),
            Constant::Undefined => "undefined".to_owned(),
            Constant::Global(id) => self.spelling(Item::Global(id)),
            Constant::Spec { id, default } => format!("spec {id} default {}", number(ty, default)),
            Constant::Expression { op, attribute, ref operands } => {
                format!("{op}{}{}", self.attribute(attribute), self.operands(operands))
            }
            Constant::Opaque(id) => self.opaque(id),
        }
    }

    fn operands(&mut self, operands: &[Value]) -> String {
        let list = joined(operands.iter().map(|&operand| self.value(operand)));
        if operands.is_empty() { list } else { format!(" {list}") }
    }

    fn access(&mut self, access: Access) -> String {
        self.ty(access.ty) + &option("align", Some(access.align).filter(|&align| align != 0))
    }

    fn attribute(&mut self, attribute: Attribute) -> String {
        let inner = match attribute {
            Attribute::None | Attribute::Regions(_) | Attribute::Image(ImageOptions::NONE) => return String::new(),
            Attribute::Target(target) => return format!(" {}", self.spelling(Item::Label(target))),
            Attribute::Index(index) => index.to_string(),
            Attribute::Type(ty) => self.ty(ty),
            Attribute::Element(ty, stride) => format!("{} stride {stride}", self.ty(ty)),
            Attribute::Access(access) => self.access(access),
            Attribute::Sync(order) => sync(order),
            Attribute::Barrier(scope, order) => format!("{}, {}", word(names::SCOPES, scope), sync(order)),
            Attribute::Builtin(builtin, 0) if builtin.components() == 1 => builtin.name().to_owned(),
            Attribute::Builtin(builtin, component) => format!("{} {component}", builtin.name()),
            Attribute::Group(op, cluster) => format!("{op}{}", option("cluster", (cluster != 0).then_some(cluster))),
            Attribute::Image(options) => {
                let words = names::IMAGE_OPTIONS.iter().filter(|row| options.contains(row.0));
                words.map(|row| row.1).collect::<Vec<_>>().join(" ")
            }
            Attribute::Callee(id) => self.spelling(Item::Function(id)),
            Attribute::Opaque(id) => self.opaque(id),
        };
        format!("<{inner}>")
    }
}

/// The module.
impl<'a> Printer<'a> {
    pub(super) fn module(mut self, module: &'a Module) -> String {
        let mut head = format!("{} {}\n", super::MAGIC, super::VERSION);
        if module.pool.addressing != Default::default() {
            head += &format!("addressing {}\n", word(names::ADDRESSING, module.pool.addressing));
        }
        head.extend(module.spirv.capabilities.iter().map(|number| format!("capability {number}\n")));
        head.extend(module.spirv.signed_constants.iter().map(|id| format!("signed_spec {id}\n")));
        head.extend(module.spirv.extensions.iter().map(|name| format!("extension {name:?}\n")));
        head.extend(module.spirv.memory_model.map(|number| format!("memory_model {number}\n")));
        head.extend(module.shader_model.map(|version| format!("shader_model {version}\n")));
        head.extend(module.validator_version.map(|version| format!("validator_version {version}\n")));
        head.extend(module.files.iter().map(|name| format!("file {name:?}\n")));
        for (id, global) in module.globals.iter() {
            self.christen(Item::Global(id), '@', global.name.as_deref());
        }
        for (id, function) in module.functions.iter() {
            self.christen(Item::Function(id), '@', function.name.as_deref());
        }
        self.value_names.extend(module.constant_names.iter().map(|(value, name)| (*value, name.as_str())));
        for &(value, _) in &module.constant_names {
            if let (Some(ty), Some(constant)) = (self.pool.type_of(value), self.pool.get(value)) {
                self.declared_constant(value, ty, constant);
            }
        }
        let mut symbols: String = module.globals.iter().map(|(id, global)| self.global(id, global)).collect();
        symbols.extend(module.entry_points.iter().map(|entry| self.entry_point(entry)));
        module.functions.iter().for_each(|(id, function)| self.function(id, function));
        for section in [self.declarations, symbols].iter().filter(|section| !section.is_empty()) {
            head += &format!("\n{section}");
        }
        head + &self.out
    }

    fn global(&mut self, id: GlobalId, global: &Global) -> String {
        let parts = [
            format!("global {} {}: {}", global.space, self.spelling(Item::Global(id)), self.ty(global.ty)),
            option("=", global.initializer.map(|value| self.value(value))),
            option("set", global.binding.map(|place| format!("{} binding {}", place.set, place.binding))),
            option("align", Some(global.align).filter(|&align| align != 0)),
            signed(global.signedness),
            switches(names::QUALIFIERS, global.qualifiers, true),
            linkage(&global.linkage),
            self.annotations("decorate", &global.decorations),
            position(global.position),
        ];
        parts.concat() + "\n"
    }

    fn entry_point(&mut self, entry: &EntryPoint) -> String {
        let stage =
            if let Stage::Other(n) = entry.stage { n.to_string() } else { word(names::STAGES, entry.stage).into() };
        let mut text = format!("entry {stage} {:?} {}", entry.name, self.spelling(Item::Function(entry.function)));
        text += &option("size", entry.workgroup_size.map(|size| format!("({})", joined(size.map(|n| self.value(n))))));
        text += &option("max_invocations", entry.max_workgroup_invocations);
        for (controls, (_, width)) in entry.float_controls.iter().zip(names::FLOATS) {
            let is_stated = controls.denormals != Denormals::Unspecified;
            text += &option(word(names::DENORMALS, controls.denormals), is_stated.then_some(width));
            text += &option("round_to_zero", controls.round_to_zero.then_some(width));
        }
        if !entry.interface.is_empty() {
            text +=
                &format!(" interface ({})", joined(entry.interface.iter().map(|&id| self.spelling(Item::Global(id)))));
        }
        text + &self.annotations("mode", &entry.modes) + "\n"
    }

    fn function(&mut self, id: FunctionId, function: &'a Function) {
        self.uses.retain(|name, _| !name.starts_with(['%', '^']));
        self.spellings.retain(|_, name| !name.starts_with(['%', '^']));
        self.value_names.retain(|value, _| value.is_constant());
        self.value_names.extend(function.value_names.iter().map(|(value, name)| (*value, name.as_str())));
        self.targets.clear();
        function.walk(Function::BODY, &mut |inst| {
            if let Attribute::Target(target) = function[inst].attribute {
                self.targets.insert(target);
            }
        });
        let parameters = joined(function.parameters(Function::BODY).iter().enumerate().map(|(place, &value)| {
            let details = function.parameter_details.get(place).cloned().unwrap_or_default();
            let parts = [
                self.definition(function, value),
                option("name", details.name.map(|name| format!("{name:?}"))),
                option("pointee", details.pointee.map(|access| self.access(access))),
                flag("by_value", details.by_value),
                switches(names::QUALIFIERS, details.qualifiers, true),
            ];
            parts.concat()
        }));
        let results = joined(function.result_types.iter().map(|&ty| self.ty(ty)));
        let parts = [
            format!("\nfunc {}({parameters})", self.spelling(Item::Function(id))),
            option("->", Some(results).filter(|results| !results.is_empty())),
            linkage(&function.linkage),
            self.annotations("decorate", &function.decorations),
            position(function.position),
        ];
        self.out += &parts.concat();
        if !function[Function::BODY].insts.is_empty() || !matches!(function.linkage, Linkage::Import(_)) {
            self.region(function, Function::BODY, 0);
        }
        self.out.push('\n');
    }

    fn definition(&mut self, function: &Function, value: Value) -> String {
        let name = self.christen(Item::Value(value), '%', self.value_names.get(&value).copied());
        format!("{name}: {}", self.ty(function.type_of(self.pool, value)))
    }

    fn new_line(&mut self, depth: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("  ", depth));
    }

    fn region(&mut self, function: &Function, region: Region, depth: usize) {
        self.out += " {";
        for &inst in &function[region].insts {
            self.new_line(depth + 1);
            self.instruction(function, inst);
            let is_switch = function[inst].op == Op::Switch;
            self.out += if is_switch { " {" } else { "" };
            for (place, inner) in function.regions(inst).iter().enumerate() {
                if self.region_head(function, inst, place, depth + 2) {
                    self.region(function, inner, depth + 1 + usize::from(is_switch));
                }
            }
            if is_switch {
                self.new_line(depth + 1);
                self.out.push('}');
            }
        }
        self.new_line(depth);
        self.out.push('}');
    }

    fn instruction(&mut self, function: &Function, inst: Inst) {
        let data = function[inst];
        let results = joined(function.results(inst).iter().map(|&result| self.definition(function, result)));
        let flags = joined(Flags::ALL.iter().filter(|row| data.flags.contains(row.0)).map(|row| row.1.to_owned()));
        let label = self.targets.contains(&inst).then(|| self.christen(Item::Label(inst), '^', None));
        let parts = [
            if results.is_empty() { results } else { results + " = " },
            if flags.is_empty() { data.op.to_string() } else { format!("{}[{flags}]", data.op) },
            label.map(|label| format!(" {label}")).unwrap_or_default(),
            self.attribute(data.attribute),
            self.operands(if data.op == Op::Loop { &[] } else { function.operands(inst) }),
            position(data.position),
        ];
        self.out.extend(parts);
    }

    /// Writes what stands before a region's `{`, unless the region can be left out.
    fn region_head(&mut self, function: &Function, inst: Inst, place: usize, case_depth: usize) -> bool {
        let (op, regions) = (function[inst].op, function.regions(inst));
        let region = regions.at(place);
        let parameters = function.parameters(region);
        let types = |region| function.parameters(region).iter().map(|&value| function.type_of(self.pool, value));
        let only_hands_on = types(region).eq(types(regions.at(0)))
            && matches!(function[region].insts[..], [end] if function[end].op == Op::Yield && function.operands(end) == parameters);
        match (op, place) {
            (Op::If | Op::Loop, 1) if only_hands_on => return false,
            (Op::If, 1) => self.out += " else",
            (Op::Loop, 1) => self.out += " continuing",
            (Op::Switch, _) => {
                let case = &function[region].case;
                let values = Some(joined(case.values.iter().map(u64::to_string))).filter(|values| !values.is_empty());
                self.new_line(case_depth);
                self.out += (option("case", values) + &flag("default", case.is_default)).trim_start();
            }
            _ => {}
        }
        let mut arguments = function.operands(inst).iter().filter(|_| (op, place) == (Op::Loop, 0));
        let list = joined(parameters.iter().map(|&parameter| {
            self.definition(function, parameter) + &option("=", arguments.next().map(|&first| self.value(first)))
        }));
        if !list.is_empty() {
            self.out += &format!(" ({list})");
        }
        true
    }
}
