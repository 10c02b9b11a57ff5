//! Makes kernels and pixel shaders of the bodies, and runs llc's code for them on the simulator.

use anyhow::{Context as _, Result, ensure};
use opsmith_isa::terascale::{Binding, Content, Descriptor, Setting, Shader, Slot};
use opsmith_job::{Arg, ArgKind, Dimension, Handle, Image, Job, Sampler, Scene};
use opsmith_sim::{Options, Picture};

use super::bodies::{Body, ROWS, Row};

/// The pixels in a row of the picture.
const WIDTH: usize = 16;

/// Two workgroups of one wave each take the rows.
pub(super) fn kernel(body: &Body) -> String {
    body.function("f")
        + "@shared = internal addrspace(3) global [64 x <4 x i32>] poison
define amdgpu_kernel void @main(ptr addrspace(1) %results, ptr addrspace(1) %rows) {
  %lane = call i32 @llvm.r600.read.tidig.x()
  %group = call i32 @llvm.r600.read.tgid.x()
  %size = call i32 @llvm.r600.read.local.size.x()
  %first = mul i32 %group, %size
  %row = add i32 %first, %lane
  %g = getelementptr <4 x i32>, ptr addrspace(1) %rows, i32 %row
  %l = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %lane
  %address = ptrtoint ptr addrspace(1) %g to i32
  %dword = lshr i32 %address, 2
  %index = inttoptr i32 %dword to ptr addrspace(1)
  %v = load <4 x i32>, ptr addrspace(1) %g
  %a = extractelement <4 x i32> %v, i32 0
  %b = extractelement <4 x i32> %v, i32 1
  %c = extractelement <4 x i32> %v, i32 2
  %r = call i32 @f(i32 %a, i32 %b, i32 %c, ptr addrspace(1) %g, ptr addrspace(1) %index, ptr addrspace(3) %l)
  %to = getelementptr i32, ptr addrspace(1) %results, i32 %row
  store i32 %r, ptr addrspace(1) %to
  ret void
}"
}

pub(super) fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub(super) fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub(super) fn run_kernel(shader: &Shader, body: &Body, right: &[Row]) -> Result<()> {
    let mut job = Job::new([2, 1, 1]);
    job.group_size = Some([ROWS as u32 / 2, 1, 1]);
    job.args =
        [vec![0; 4 * ROWS], bytes(body.inputs().as_flattened())].map(|it| Arg::new(ArgKind::Buffer(None), it)).into();
    let outcome = opsmith_sim::run(&shader.to_elf(), &job, &Options::default())?;
    let left: Vec<_> = right.iter().flat_map(|row| &row[1..]).copied().collect();
    ensure!(words(&outcome.buffers[&1]) == left, "the buffer of inputs is not left as lli leaves it");
    compare(&words(&outcome.buffers[&0]), body, right)
}

fn compare(results: &[u32], body: &Body, right: &[Row]) -> Result<()> {
    ensure!(results.len() == ROWS, "there are {} results", results.len());
    for ((inputs, &ours), &[right, ..]) in body.inputs().iter().zip(results).zip(right) {
        ensure!(body.agrees(ours, right), "{inputs:x?} gives {ours:#x}, and on lli {right:#x}");
    }
    Ok(())
}

/// A triangle that covers the picture, from the vertices' indices.
pub(super) const VERTEX: &str = "
define amdgpu_vs void @main(<4 x float> inreg %ids) {
entry:
  %0 = extractelement <4 x float> %ids, i32 0
  %index = bitcast float %0 to i32
  %1 = icmp eq i32 %index, 1
  %2 = icmp eq i32 %index, 2
  %x = select i1 %1, float 3.0, float -1.0
  %y = select i1 %2, float 3.0, float -1.0
  %3 = insertelement <4 x float> <float poison, float poison, float 0.0, float 1.0>, float %x, i32 0
  %position = insertelement <4 x float> %3, float %y, i32 1
  call void @llvm.r600.store.swizzle(<4 x float> %position, i32 60, i32 1)
  call void @llvm.r600.store.swizzle(<4 x float> %position, i32 0, i32 2)
  ret void
}";

/// Each pixel fetches its row from a texture, and exports the bytes of its result.
pub(super) fn pixel_shader(body: &Body) -> String {
    body.function("f")
        + "define amdgpu_ps void @main(<4 x float> inreg %position) {
entry:
  %3 = call <4 x float> @llvm.r600.tex(<4 x float> %position, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 1, i32 1)
  %v = bitcast <4 x float> %3 to <4 x i32>
  %a = extractelement <4 x i32> %v, i32 0
  %b = extractelement <4 x i32> %v, i32 1
  %c = extractelement <4 x i32> %v, i32 2
  %r = call i32 @f(i32 %a, i32 %b, i32 %c, ptr addrspace(1) null, ptr addrspace(1) null, ptr addrspace(3) null)
  %4 = insertelement <4 x i32> poison, i32 %r, i32 0
  %5 = shufflevector <4 x i32> %4, <4 x i32> poison, <4 x i32> zeroinitializer
  %6 = lshr <4 x i32> %5, <i32 0, i32 8, i32 16, i32 24>
  %7 = bitcast <4 x i32> %6 to <4 x float>
  call void @llvm.r600.store.swizzle(<4 x float> %7, i32 0, i32 0)
  ret void
}"
}

pub(super) fn run_pixel_shader(vertex: &Shader, shader: &Shader, body: &Body, right: &[Row]) -> Result<()> {
    let image = Image::new(
        "r32g32b32a32_uint".parse().map_err(anyhow::Error::msg)?,
        Dimension::D2,
        [WIDTH as u32, (ROWS / WIDTH) as u32, 1],
    );
    let resources = Resources {
        image,
        texels: bytes(body.inputs().as_flattened()),
        sampler: Sampler::default(),
        constants: Vec::new(),
    };
    compare(&words(draw(vertex, shader, resources, "r8g8b8a8_uint")?.pixels.as_flattened()), body, right)
}

/// What is in resource 0, sampler 0 and constant buffer 1.
pub(super) struct Resources {
    pub image: Image,
    pub texels: Vec<u8>,
    pub sampler: Sampler,
    pub constants: Vec<u8>,
}

/// Draws [`ROWS`] pixels. It adds what llc leaves to a driver: the bindings, the position in r0, and the target.
pub(super) fn draw(vertex: &Shader, fragment: &Shader, resources: Resources, format: &str) -> Result<Picture> {
    let (mut fragment, at) = (fragment.clone(), |binding| Descriptor { set: 0, binding, element: 0 });
    let bindings = [
        (Slot::Resource(0), Content::Image(at(0))),
        (Slot::Sampler(0), Content::Sampler(at(0))),
        (Slot::Constants(1), Content::Buffer(at(1))),
    ];
    fragment.meta.bindings = bindings.map(|(slot, content)| Binding { slot, content }).into();
    fragment.meta.targets = vec![(0, format.to_owned())];
    for (setting, value) in
        [(Setting::Position, 1), (Setting::ProvideZ, 1), (Setting::ColorCount, 1), (Setting::ColorMasks, 15)]
    {
        fragment.set(setting, value);
    }
    let (mut scene, slot) = (Scene::default(), |binding| Some(opsmith_job::Slot { set: 0, binding, element: None }));
    scene.size = [WIDTH as u32, (ROWS / WIDTH) as u32];
    scene.clear = [0.0; 4];
    let handle = Handle { slot: slot(0), image: Some(resources.image), sampler: Some(resources.sampler) };
    scene.resources.args = vec![
        Arg::new(ArgKind::Handle(handle), resources.texels),
        Arg::new(ArgKind::Buffer(slot(1)), resources.constants),
    ];
    let drawing = opsmith_sim::terascale::draw([&vertex.to_elf(), &fragment.to_elf()], &scene, &Options::default())?;
    ensure!(drawing.outcome.warnings.is_empty(), "{:?}", drawing.outcome.warnings);
    drawing.pictures.into_iter().next().context("there is no picture")
}

/// The column and the row of each pixel.
pub(super) fn pixels() -> impl Iterator<Item = [usize; 2]> {
    (0..ROWS).map(|place| [place % WIDTH, place / WIDTH])
}
