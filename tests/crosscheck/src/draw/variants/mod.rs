//! Every variant of the image instructions on every dimension, once as SPIR-V and once as LLVM's intrinsics.
//!
//! Lavapipe and the interpreter run the SPIR-V, and the simulator runs our code for it and llc's.
//! A compute shader has no implicit
//! level of detail, so the lanes of a quad differ by just the gradients that the SPIR-V states.

mod inputs;
mod llvm;
mod spirv;

use std::fs;

use anyhow::{Context as _, Result, ensure};
use opsmith::{CompileOptions, Module, ReadOptions, RunOptions, Source};
use opsmith_harness::{Context, output, parallel};
use opsmith_isa::{Generation, Opcode, Processor};
use opsmith_job::Dimension;

use self::inputs::{Binding, LANES};
use self::llvm::Width;
use super::{MORE_PROCESSORS, PROCESSORS, Results, jobs, named, report};

/// Lavapipe's logarithm is off by up to 0.05 of a level, and neighbouring texels here differ by up to 1.
const FROM_LAVAPIPE: f32 = 1.0 / 16.0;
const FROM_INTERPRETER: f32 = 1.0 / 1024.0;
const OFFSET: [i32; 3] = [2, -3, 1];

#[derive(Debug, Clone, Copy)]
struct Shape {
    dimension: Dimension,
    is_array: bool,
    has_samples: bool,
}

impl Shape {
    fn all() -> Vec<Self> {
        use Dimension::*;
        let both = |(dimension, has_samples)| [false, true].map(|is_array| Self { dimension, is_array, has_samples });
        let all = [(D1, false), (D2, false), (Cube, false), (D2, true), (D3, false)].into_iter().flat_map(both);
        all.filter(|it| it.dimension != D3 || !it.is_array).collect()
    }

    fn name(self) -> String {
        let (array, samples) = (if self.is_array { "array" } else { "" }, if self.has_samples { "msaa" } else { "" });
        format!("{}{array}{samples}", self.spirv_name().to_lowercase())
    }

    fn spirv_name(self) -> &'static str {
        match self.dimension {
            Dimension::D1 => "1D",
            Dimension::D3 => "3D",
            Dimension::Cube => "Cube",
            _ => "2D",
        }
    }

    fn is_cube(self) -> bool {
        self.dimension == Dimension::Cube
    }

    /// Those of one slice.
    fn axes(self) -> usize {
        match self.dimension {
            Dimension::D1 => 1,
            Dimension::D3 => 3,
            _ => 2,
        }
    }

    /// The integers that name a texel.
    fn indices(self) -> usize {
        self.axes() + usize::from(self.is_array || self.is_cube())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    Implicit,
    Biased,
    Gradients,
    Given,
    Zero,
}

#[derive(Debug, Clone, Copy)]
struct Lookup {
    gathers: bool,
    level: Level,
    compares: bool,
    clamps: bool,
    offsets: bool,
    /// A bit for each channel that is asked for.
    mask: u32,
}

impl Lookup {
    fn binding(self) -> Binding {
        [[Binding::Colors, Binding::Depths], [Binding::FirstColors, Binding::FirstDepths]][usize::from(self.gathers)]
            [usize::from(self.compares)]
    }

    fn name(self, separator: &str) -> String {
        let words = [
            Some(if self.gathers { "gather4" } else { "sample" }),
            self.compares.then_some("c"),
            [None, Some("b"), Some("d"), Some("l"), Some("lz")][self.level as usize],
            self.clamps.then_some("cl"),
            self.offsets.then_some("o"),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(separator)
    }

    /// The channels that come back.
    fn channels(self) -> Vec<usize> {
        (0..4).filter(|channel| self.gathers || self.mask >> channel & 1 != 0).collect()
    }
}

#[derive(Debug, Clone, Copy)]
enum Variant {
    Lookup(Lookup),
    Lod,
    Fetch,
    Size,
    /// Reads a texel of a storage image, and writes another value there.
    Replace,
    /// By its names in LLVM and in SPIR-V.
    Atomic(&'static str, &'static str),
}

impl Variant {
    /// GFX11 dropped some gathers.
    fn is_on(self, processor: Processor) -> bool {
        let Self::Lookup(lookup) = self else { return true };
        let name = format!("image_{}", lookup.name("_"));
        Opcode::from_name(&name).is_none_or(|opcode| processor.supports(opcode))
    }
}

#[rustfmt::skip]
const ATOMICS: [(&str, &str); 11] = [
    ("cmpswap", "CompareExchange"), ("add", "IAdd"), ("smin", "SMin"), ("xor", "Xor"), ("umax", "UMax"), ("sub", "ISub"),
    ("umin", "UMin"), ("or", "Or"), ("smax", "SMax"), ("and", "And"), ("swap", "Exchange"),
];

fn variants(shape: Shape) -> Vec<Variant> {
    use Level::*;
    let mut all = vec![Variant::Size, Variant::Replace];
    all.extend(ATOMICS.map(|(llvm, spirv)| Variant::Atomic(llvm, spirv)));
    all.extend((!shape.is_cube()).then_some(Variant::Fetch));
    if shape.has_samples {
        return all;
    }
    all.push(Variant::Lod);
    for (level, flags) in
        [Implicit, Biased, Gradients, Given, Zero].into_iter().flat_map(|it| (0..16).map(move |n| (it, n)))
    {
        let [gathers, compares, clamps, offsets] = [1, 2, 4, 8].map(|bit| flags & bit != 0);
        let is_absent = gathers && (shape.axes() != 2 || level == Gradients)
            || compares && shape.axes() == 3
            || clamps && matches!(level, Given | Zero)
            || offsets && shape.is_cube();
        let mask = match () {
            _ if compares => 1,
            _ if gathers => 1 << (all.len() / 2 % 4),
            _ => [0b1111, 0b0101, 0b1111, 0b1110, 0b1000][all.len() % 5],
        };
        all.extend((!is_absent).then_some(Variant::Lookup(Lookup { gathers, level, compares, clamps, offsets, mask })));
    }
    all
}

/// The largest difference in a float. Integers and stored texels must be equal. A variant that is absent did not run.
fn compare(expected: &Results, actual: &Results, variants: &[Option<Variant>], tolerance: f32) -> Result<f32> {
    let (name, mut largest) = (format!("arg{}", Binding::Results as usize), 0f32);
    let words = |results: &Results| -> Vec<u32> {
        results[&name].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    };
    for (at, (expected, actual)) in words(expected).into_iter().zip(words(actual)).enumerate() {
        let (Some(variant), lane) = (variants[at / (4 * LANES)], at / 4 % LANES) else { continue };
        if let Variant::Size | Variant::Atomic(..) = variant {
            ensure!(expected == actual, "{variant:?}, lane {lane}: {actual}, not {expected}");
            continue;
        }
        let [expected, actual] = [expected, actual].map(f32::from_bits);
        ensure!((expected - actual).abs() <= tolerance, "{variant:?}, lane {lane}: {actual}, not {expected}");
        largest = largest.max((expected - actual).abs());
    }
    let differs = expected.iter().find(|&(other, bytes)| *other != name && actual.get(other) != Some(bytes));
    differs.map_or(Ok(largest), |(name, _)| anyhow::bail!("{name} differs"))
}

/// How many instructions of llc's ran, and their largest differences from lavapipe and from the interpreter.
fn check(context: &Context, number: usize, shape: Shape) -> Result<(usize, [f32; 2])> {
    let (variants, file) = (variants(shape), |extension| context.scratch(shape.name()).with_extension(extension));
    fs::write(file("json"), inputs::job(shape, variants.len()).to_string())?;
    fs::write(file("spvasm"), spirv::shader(shape, &variants))?;
    output(context.tool("spirv-as")?.args(["--target-env", "vulkan1.1", "-o"]).arg(file("spv")).arg(file("spvasm")))?;
    let (job, options) = (jobs::read(&file("json"))?, RunOptions::default());
    let module = Module::read(&Source::new(shape.name(), fs::read(file("spv"))?), &ReadOptions::default())?;
    let (lavapipe, interpreted) =
        (jobs::on_lavapipe(&file("json"), &file("spv"))?, named(module.run(&job, &options)?)?);
    let all: Vec<_> = variants.iter().copied().map(Some).collect();
    compare(&lavapipe, &interpreted, &all, FROM_LAVAPIPE).context("the interpreter")?;

    let (mut count, mut largest) = (0, [0f32; 2]);
    for (turn, name) in PROCESSORS.iter().chain(MORE_PROCESSORS.iter().filter(|_| context.full)).enumerate() {
        let processor = Processor::from_name(name).context(*name)?;
        let ours = || {
            named(opsmith::simulate(
                &module.compile(&name.parse()?, &CompileOptions::default())?.bytes,
                &job,
                &options,
            )?)
        };
        let judged = ours().and_then(|actual| compare(&interpreted, &actual, &all, FROM_INTERPRETER));
        judged.with_context(|| format!("our code for {name}"))?;
        let present: Vec<_> = all.iter().map(|it| it.filter(|it| it.is_on(processor))).collect();
        let narrow = [
            (Width::Data, Generation::Gfx8),
            (Width::Address, Generation::Gfx9),
            (Width::Gradients, Generation::Gfx10),
        ];
        let is_due = |&(place, (_, first)): &(usize, (Width, Generation))| {
            processor.generation() >= first && (context.full || place == (number + turn) % narrow.len())
        };
        for width in narrow.into_iter().enumerate().filter(is_due).map(|(_, (width, _))| width).chain([Width::Full]) {
            fs::write(file("ll"), llvm::kernel(shape, &variants, processor, width))?;
            let mut llc = context.tool("llc-22")?;
            llc.args(["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "-o", "-", &format!("-mcpu={name}")]);
            let mut judge = || -> Result<()> {
                let actual = named(opsmith::simulate(&output(llc.arg(file("ll")))?, &job, &options)?)?;
                largest[0] = largest[0].max(compare(&lavapipe, &actual, &present, FROM_LAVAPIPE)?);
                largest[1] = largest[1].max(compare(&interpreted, &actual, &present, FROM_INTERPRETER)?);
                Ok(())
            };
            judge().with_context(|| format!("llc's code for {name}, {width:?}"))?;
            count += present.iter().flatten().count();
        }
    }
    Ok((count, largest))
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let shapes: Vec<_> = Shape::all().into_iter().enumerate().filter(|(_, it)| context.selects(&it.name())).collect();
    let results = parallel(&shapes, |&(number, shape)| check(context, number, shape));
    let [lavapipe, interpreter] =
        [0, 1].map(|judge| results.iter().flatten().map(|it| it.1[judge]).fold(0.0, f32::max));
    println!(
        "{} variants on {} kinds of image; {} of llc's compilations of them are within {lavapipe:.4} of lavapipe and \
         {interpreter:.4} of the interpreter",
        shapes.iter().map(|&(_, shape)| variants(shape).len()).sum::<usize>(),
        shapes.len(),
        results.iter().flatten().map(|it| it.0).sum::<usize>(),
    );
    report(shapes.iter().map(|(_, shape)| shape.name()), &results)
}
