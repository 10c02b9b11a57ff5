//! Each dimension and variant of an image access, in our IR and as LLVM's intrinsic.

use opsmith_isa::{Feature, Generation, Target};

pub(super) struct Case {
    pub name: String,
    pub ir: String,
    /// A function called `f`.
    pub llvm: String,
    pub address_len: usize,
}

/// A kind of image, with the operands that each side is given for one and the same access.
#[derive(Clone, Copy)]
struct Shape {
    /// Its type in our IR, around the texel's.
    ir: [&'static str; 2],
    /// LLVM's names for it with a sampler, and without.
    llvm: [&'static str; 2],
    axes: usize,
    point: [&'static [f32]; 2],
    gradients: [&'static [f32]; 2],
    texel: [&'static [i32]; 2],
}

const GRADIENTS: [&[f32]; 3] = [&[5.0, 6.0], &[5.0, 5.5, 6.0, 6.5], &[5.0, 5.25, 5.5, 6.0, 6.25, 6.5]];
const POINT: [f32; 3] = [0.125, 0.375, 0.625];
const TEXEL: [i32; 3] = [11, 12, 13];
const OFFSET: [i32; 3] = [1, -2, 3];
/// Six bits for each axis, a byte apart.
const PACKED_OFFSET: [i32; 3] = [0x01, 0x3e01, 0x03_3e01];
const SAMPLE: i32 = 3;

const fn plain(ir: [&'static str; 2], llvm: &'static str, axes: usize, point: &'static [f32]) -> Shape {
    let texel = TEXEL.split_at(point.len()).0;
    Shape { ir, llvm: [llvm; 2], axes, point: [point; 2], gradients: [GRADIENTS[axes - 1]; 2], texel: [texel; 2] }
}

const D1: Shape = plain(["1d", ""], "1d", 1, &[0.125]);
const D1_ARRAY: Shape = plain(["1d", "arrayed"], "1darray", 1, &[0.125, 3.0]);
/// Worked out from Vulkan's table of faces: on -x, s is `1.5 - z / 2x` and t is `1.5 + y / 2x`.
const CUBE: Shape = Shape {
    ir: ["cube", ""],
    llvm: ["cube", "2darray"],
    axes: 3,
    point: [&[-2.0, 0.5, 1.0], &[1.75, 1.375, 1.0]],
    gradients: [&[-1.0, 3.0, 5.0, 0.0, 7.0, 9.0], &[1.125, -0.6875, 2.25, -1.75]],
    texel: [&TEXEL; 2],
};
const FILTERED: [Shape; 7] = [
    D1,
    D1_ARRAY,
    plain(["2d", ""], "2d", 2, &[0.125, 0.375]),
    plain(["2d", "arrayed"], "2darray", 2, &[0.125, 0.375, 3.0]),
    plain(["3d", ""], "3d", 3, &POINT),
    CUBE,
    Shape { ir: ["cube", "arrayed"], point: [&[-2.0, 0.5, 1.0, 3.0], &[1.75, 1.375, 25.0]], ..CUBE },
];
const MULTISAMPLED: [Shape; 2] = [
    plain(["2d", "multisampled"], "2dmsaa", 2, &[0.0; 2]),
    plain(["2d", "arrayed multisampled"], "2darraymsaa", 2, &[0.0; 3]),
];
/// What drivers give LLVM for 1D images on GFX9: the middle of the only row of a 2D one.
const AS_2D: [Shape; 2] = [
    Shape {
        llvm: ["2d"; 2],
        point: [D1.point[0], &[0.125, 0.5]],
        gradients: [GRADIENTS[0], &[5.0, 0.0, 6.0, 0.0]],
        texel: [&[11], &[11, 0]],
        ..D1
    },
    Shape {
        llvm: ["2darray"; 2],
        point: [D1_ARRAY.point[0], &[0.125, 0.5, 3.0]],
        gradients: [GRADIENTS[0], &[5.0, 0.0, 6.0, 0.0]],
        texel: [&[11, 12], &[11, 0, 12]],
        ..D1_ARRAY
    },
];

/// Our name and LLVM's.
const ATOMICS: [(&str, &str); 11] = [
    ("iadd", "add"),
    ("isub", "sub"),
    ("and", "and"),
    ("or", "or"),
    ("xor", "xor"),
    ("umin", "umin"),
    ("umax", "umax"),
    ("smin", "smin"),
    ("smax", "smax"),
    ("exchange", "swap"),
    ("compare_exchange", "cmpswap"),
];

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Implicit,
    Biased,
    Gradients,
    Given,
    Zero,
}

/// A constant of our IR.
fn vector<T: std::fmt::Debug>(ty: &str, parts: &[T]) -> String {
    match parts {
        [one] => format!("{ty} {one:?}"),
        _ => format!(
            "{ty}x{} ({})",
            parts.len(),
            parts.iter().map(|it| format!("{it:?}")).collect::<Vec<_>>().join(", ")
        ),
    }
}

fn floats(numbers: &[f32]) -> Vec<String> {
    numbers.iter().map(|number| format!("float {number:?}")).collect()
}

fn integers(numbers: &[i32]) -> Vec<String> {
    numbers.iter().map(|number| format!("i32 {number}")).collect()
}

/// The two sides of one case.
struct Call {
    stage: &'static str,
    handle: String,
    /// Instructions that leave a `%result` of the first of `result`, if there is one.
    body: String,
    result: Option<[&'static str; 2]>,
    intrinsic: String,
    before: String,
    address: Vec<String>,
}

impl Call {
    fn case(self, generation: Generation) -> Case {
        let Self { stage, handle, body, result, intrinsic, before, address } = self;
        let store = result.map_or(String::new(), |[ty, _]| format!("store<{ty}> @out, %result"));
        let ir = format!(
            "opsmith-ir 1\nstruct $Out block {{ value: f32x4 offset 0 }}\nglobal storage @out: $Out set 0 binding 1\n\
             global handle @image: {handle} set 0 binding 0\nentry {stage} \"main\" @main{}\n\
             func @main() {{\n%image = load<{handle}> @image\n{body}\n{store}\nreturn\n}}\n",
            if stage == "compute" { " size (1, 1, 1)" } else { "" }
        );
        let sampler = if handle.starts_with("sampled") { "<4 x i32> %sampler, i1 false, " } else { "" };
        // On GFX6 drivers ask that a store passes the first cache.
        let glc = u8::from(generation == Generation::Gfx6 && result.is_none());
        let call = format!(
            "@llvm.amdgcn.image.{intrinsic}({before}, {}, <8 x i32> %image, {sampler}i32 0, i32 {glc})",
            address.join(", ")
        );
        let body = match result {
            Some([_, ty]) => format!("%result = call {ty} {call}\nstore {ty} %result, ptr addrspace(1) %out"),
            None => format!("call void {call}"),
        };
        let parameters = "<8 x i32> inreg %image, <4 x i32> inreg %sampler, ptr addrspace(1) %out";
        let llvm = format!("define amdgpu_cs void @f({parameters}) {{\n{body}\nret void\n}}\n");
        Case { name: format!("{intrinsic} of {handle}"), ir, llvm, address_len: address.len() }
    }
}

const FOUR_FLOATS: [&str; 2] = ["f32x4", "<4 x float>"];

impl Shape {
    fn is_multisampled(self) -> bool {
        self.ir[1].contains("multisampled")
    }

    fn filter(self, gathers: bool, level: Level, [compares, has_offset, has_least]: [bool; 3]) -> Call {
        let [ours, theirs] = self.gradients;
        let (across, down) = ours.split_at(self.axes);
        let only = |is_there: bool, parts: Vec<String>| if is_there { parts } else { Vec::new() };
        let options = [
            (compares, "compare", "0.75".to_owned()),
            (gathers && !compares, "component", "2".to_owned()),
            (level == Level::Biased, "bias", "1.25".to_owned()),
            (level == Level::Given, "lod", "2.5".to_owned()),
            (level == Level::Zero && !gathers, "lod", "0.0".to_owned()),
            (level == Level::Gradients, "gradients", format!("{}, {}", vector("f32", across), vector("f32", down))),
            (has_offset, "offset", vector("i32", &OFFSET[..self.axes])),
            (has_least, "min_lod", "0.875".to_owned()),
        ];
        let given = || options.iter().filter(|(is_given, ..)| *is_given);
        let names = given().map(|(_, name, _)| *name).collect::<Vec<_>>().join(" ");
        let operands: String = given().map(|(.., operand)| format!(", {operand}")).collect();
        let (op, stem) = match level {
            _ if gathers => ("image_gather", "gather4"),
            Level::Implicit | Level::Biased => ("image_sample", "sample"),
            _ => ("image_sample_lod", "sample"),
        };
        let (result, mask) = match (gathers, compares) {
            (true, _) => (FOUR_FLOATS, if compares { 1 } else { 4 }),
            (false, true) => (["f32", "float"], 1),
            (false, false) => (FOUR_FLOATS, 15),
        };
        let suffix = |is_there: bool, text| if is_there { text } else { "" };
        let (c, cl, o) = (suffix(compares, ".c"), suffix(has_least, ".cl"), suffix(has_offset, ".o"));
        let names = if names.is_empty() { names } else { format!("<{names}>") };
        Call {
            stage: "fragment",
            handle: format!("sampled_image<{} f32 {}>", self.ir[0], self.ir[1]),
            body: format!("%result: {} = {op}{names} %image, {}{operands}", result[0], vector("f32", self.point[0])),
            result: Some(result),
            intrinsic: format!("{stem}{c}{}{cl}{o}.{}", ["", ".b", ".d", ".l", ".lz"][level as usize], self.llvm[0]),
            before: format!("i32 {mask}"),
            address: [
                only(has_offset, integers(&[PACKED_OFFSET[self.axes - 1]])),
                only(level == Level::Biased, floats(&[1.25])),
                only(compares, floats(&[0.75])),
                only(level == Level::Gradients, floats(theirs)),
                floats(self.point[1]),
                only(level == Level::Given, floats(&[2.5])),
                only(has_least, floats(&[0.875])),
            ]
            .concat(),
        }
    }

    fn level_query(self) -> Call {
        let mut call = self.filter(false, Level::Implicit, [false; 3]);
        call.body = format!("%result: f32x2 = image_lod %image, {}", vector("f32", &self.point[0][..self.axes]));
        (call.result, call.before) = (Some(["f32x2", "<2 x float>"]), "i32 3".to_owned());
        call.intrinsic = format!("getlod.{}", self.llvm[0]);
        // The query has no layer, which leaves a cube its face.
        if let Some(layer) = call.address.last_mut().filter(|_| self.ir[1] == "arrayed") {
            *layer = format!("float {:?}", if self.ir[0] == "cube" { CUBE.point[1][2] } else { 0.0 });
        }
        call
    }

    /// An access with no sampler. `body` gets our options and our operands before and after any texel.
    fn access(self, texel: &str, name: &str, lod: Option<i32>, body: impl Fn(&str, &str, &str) -> String) -> Call {
        let last = if self.is_multisampled() { Some(("<sample>", SAMPLE)) } else { lod.map(|lod| ("<lod>", lod)) };
        let (options, after) = last.map_or(("", String::new()), |(option, number)| (option, format!(", {number}")));
        Call {
            stage: "compute",
            handle: format!("image<{} {texel} {} storage>", self.ir[0], self.ir[1]),
            body: body(options, &format!("%image, {}", vector("i32", self.texel[0])), &after),
            result: None,
            intrinsic: format!("{name}{}.{}", if lod.is_some() { ".mip" } else { "" }, self.llvm[1]),
            before: String::new(),
            address: [integers(self.texel[1]), integers(last.map(|(_, number)| number).as_slice())].concat(),
        }
    }

    fn read(self, lod: Option<i32>) -> Call {
        let body =
            |options: &str, place: &str, after: &str| format!("%result: f32x4 = image_read{options} {place}{after}");
        Call { result: Some(FOUR_FLOATS), before: "i32 15".to_owned(), ..self.access("f32", "load", lod, body) }
    }

    fn write(self, lod: Option<i32>) -> Call {
        let texel = [21.0, 22.0, 23.0, 24.0];
        let body = |options: &str, place: &str, after: &str| {
            format!("image_write{options} {place}, {}{after}", vector("f32", &texel))
        };
        let before = format!("<4 x float> <{}>, i32 15", floats(&texel).join(", "));
        Call { before, ..self.access("f32", "store", lod, body) }
    }

    /// The intrinsic takes the new value before the expected one.
    fn atomic(self, (ours, theirs): (&str, &str), ty: &'static str) -> Call {
        let (operands, before) = match theirs {
            "cmpswap" => (format!("{ty} 31, {ty} 32"), format!("{ty} 32, {ty} 31")),
            _ => (format!("{ty} 32"), format!("{ty} 32")),
        };
        let body = |options: &str, place: &str, after: &str| {
            format!(
                "%texel: ptr<image> = texel_pointer{options} {place}{after}\n\
                 %result = atomic_{ours}<workgroup relaxed> %texel, {operands}"
            )
        };
        Call { result: Some([ty; 2]), before, ..self.access(ty, &format!("atomic.{theirs}"), None, body) }
    }

    fn filters(self) -> Vec<Call> {
        let mut calls = vec![self.level_query()];
        for level in [Level::Implicit, Level::Biased, Level::Gradients, Level::Given, Level::Zero] {
            let is_fixed = matches!(level, Level::Given | Level::Zero);
            let all = (0..8).map(|bits| [1, 2, 4].map(|bit| bits & bit != 0));
            for flags in
                all.filter(|&[_, has_offset, has_least]| !(has_offset && self.ir[0] == "cube" || has_least && is_fixed))
            {
                calls.push(self.filter(false, level, flags));
                calls.extend(
                    (is_fixed && ["2d", "cube"].contains(&self.ir[0])).then(|| self.filter(true, level, flags)),
                );
            }
        }
        calls
    }

    fn accesses(self) -> Vec<Call> {
        let levels = [None, Some(2)].into_iter().filter(|lod| lod.is_none() || !self.is_multisampled());
        let atomics = ATOMICS.into_iter().flat_map(|names| ["i32", "i64"].map(|ty| self.atomic(names, ty)));
        levels.flat_map(|lod| [self.read(lod), self.write(lod)]).chain(atomics).collect()
    }
}

pub(super) fn all(target: Target) -> Vec<Case> {
    let generation = target.processor.generation();
    let mut shapes = FILTERED;
    if generation == Generation::Gfx9 {
        shapes[..AS_2D.len()].copy_from_slice(&AS_2D);
    }
    let filters = shapes.into_iter().filter(|_| target.has(Feature::ExtendedImageInsts)).flat_map(Shape::filters);
    // Only an extension of AMD's gathers from a given level, and GFX11 dropped the forms with an offset.
    let is_dropped = |name: &str| ["gather4.l.o.", "gather4.c.l.o."].iter().any(|it| name.starts_with(it));
    let filters = filters.filter(|call| generation < Generation::Gfx11 || !is_dropped(&call.intrinsic));
    let calls = filters.chain(shapes.into_iter().chain(MULTISAMPLED).flat_map(Shape::accesses));
    calls.map(|call| call.case(generation)).collect()
}
