//! Programs that lli cannot run, each with its right results worked out here.

use anyhow::{Result, ensure};
use opsmith_isa::terascale::Shader;
use opsmith_job::{Arg, ArgKind, Dimension, Filter, Image, Job, Sampler};

use super::programs::{Resources, bytes, draw, pixels, words};

/// A pixel shader that makes the colour `%color` from `%position`, and that colour in 255ths by column and row.
pub(super) struct Effect {
    pub name: &'static str,
    code: &'static str,
    right: fn(f32, f32) -> [f32; 4],
}

/// A texel of the texture, which has 16 by 8 and one level.
fn texel(x: f32, y: f32) -> [f32; 4] {
    [10.0 * x, 20.0 * y, x * y, 255.0]
}

pub(super) const EFFECTS: [Effect; 5] = [
    Effect {
        name: "constants",
        code: "%0 = load <4 x float>, ptr addrspace(9) getelementptr (<4 x float>, ptr addrspace(9) null, i32 3)
  %1 = load <4 x float>, ptr addrspace(9) getelementptr (<4 x float>, ptr addrspace(9) null, i32 40)
  %2 = shufflevector <4 x float> %position, <4 x float> poison, <4 x i32> <i32 0, i32 1, i32 1, i32 0>
  %3 = fmul <4 x float> %2, %0
  %color = fadd <4 x float> %3, %1",
        right: |x, y| [12.0 * (x + 0.5) + 160.0, 13.0 * (y + 0.5) + 161.0, 14.0 * (y + 0.5) + 162.0, 15.0 * (x + 0.5) + 163.0],
    },
    Effect {
        name: "sample",
        code: "%0 = fmul <4 x float> %position, <float 0.0625, float 0.125, float 0.0, float 0.0>
  %color = call <4 x float> @llvm.r600.tex(<4 x float> %0, i32 2, i32 -2, i32 0, i32 0, i32 0, i32 1, i32 1, i32 1, i32 1)",
        right: |x, y| texel((x + 1.0).min(15.0), (y - 1.0).max(0.0)),
    },
    Effect {
        name: "sample-texels",
        code: "%0 = fadd <4 x float> %position, <float -0.5, float 0.0, float 0.0, float -1.0>
  %color = call <4 x float> @llvm.r600.tex(<4 x float> %0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 1, i32 1)",
        right: |x, y| texel((x - 0.5).max(0.0), y),
    },
    Effect {
        name: "dot-and-kill",
        code: "%0 = call float @llvm.r600.dot4(<4 x float> %position, <4 x float> <float 0.0625, float -0.03125, float 7.0, float -0.25>)
  call void @llvm.r600.kill(float %0)
  %color = insertelement <4 x float> splat (float 1.0), float %0, i32 0",
        right: |x, y| match (x + 0.5) / 16.0 - (y + 0.5) / 32.0 - 0.25 {
            ..0.0 => [0.0; 4],
            sum => [255.0 * sum, 255.0, 255.0, 255.0],
        },
    },
    Effect {
        name: "cube",
        code: "%0 = fadd <4 x float> %position, <float -8.25, float -4.0, float 0.125, float 0.0>
  %1 = call <4 x float> @llvm.r600.cube(<4 x float> %0)
  %2 = fmul <4 x float> %1, splat (float 0.03125)
  %color = fadd <4 x float> %2, splat (float 0.5)",
        // Vulkan's table of faces, for a direction whose z is too small to be the major axis.
        right: |x, y| {
            let (x, y, z) = (x - 7.75, y - 3.5, 0.125);
            let parts = match x.abs() > y.abs() {
                true => [-y, -z * x.signum(), 2.0 * x, f32::from(x < 0.0)],
                false => [z * y.signum(), x, 2.0 * y, 2.0 + f32::from(y < 0.0)],
            };
            parts.map(|part| 255.0 * (part / 32.0 + 0.5))
        },
    },
];

impl Effect {
    pub(super) fn text(&self) -> String {
        let export = "call void @llvm.r600.store.swizzle(<4 x float> %color, i32 0, i32 0)";
        format!(
            "define amdgpu_ps void @main(<4 x float> inreg %position) {{\nentry:\n  {}\n  {export}\n  ret void\n}}",
            self.code
        )
    }

    pub(super) fn run(&self, vertex: &Shader, shader: &Shader) -> Result<()> {
        let mut sampler = Sampler::default();
        (sampler.mag_filter, sampler.min_filter, sampler.wrap) =
            (Filter::Linear, Filter::Linear, [opsmith_job::Wrap::ClampToEdge; 3]);
        let resources = Resources {
            image: Image::new("r8g8b8a8_unorm".parse().map_err(anyhow::Error::msg)?, Dimension::D2, [16, 8, 1]),
            texels: pixels().flat_map(|[x, y]| texel(x as f32, y as f32).map(|it| it as u8)).collect(),
            sampler,
            constants: (0..256u16).flat_map(|dword| (f32::from(dword) / 255.0).to_le_bytes()).collect(),
        };
        for (found, [x, y]) in draw(vertex, shader, resources, "r8g8b8a8_unorm")?.pixels.into_iter().zip(pixels()) {
            let right = (self.right)(x as f32, y as f32).map(|it| it.clamp(0.0, 255.0));
            let is_close = found.into_iter().zip(right).all(|(found, right)| (f32::from(found) - right).abs() <= 0.51);
            ensure!(is_close, "pixel ({x}, {y}) is {found:?}, not {right:?}");
        }
        Ok(())
    }
}

/// Three waves reverse their numbers through shared memory, with arguments of several sizes.
pub(super) const REVERSAL: &str = "
@shared = internal addrspace(3) global [192 x i32] poison
define amdgpu_kernel void @main(i8 %byte, ptr addrspace(1) %out, <2 x i32> %pair) {
entry:
  %x = call i32 @llvm.r600.read.tidig.x()
  %y = call i32 @llvm.r600.read.tidig.y()
  %groups = call i32 @llvm.r600.read.ngroups.y()
  %0 = mul i32 %y, 48
  %own = add i32 %0, %x
  %1 = getelementptr i32, ptr addrspace(3) @shared, i32 %own
  %2 = extractelement <2 x i32> %pair, i32 1
  %3 = mul i32 %own, %2
  store i32 %3, ptr addrspace(3) %1
  call void @llvm.r600.group.barrier()
  %other = sub i32 191, %own
  %4 = getelementptr i32, ptr addrspace(3) @shared, i32 %other
  %5 = load i32, ptr addrspace(3) %4
  %6 = zext i8 %byte to i32
  %7 = add i32 %5, %6
  %8 = add i32 %7, %groups
  %9 = getelementptr i32, ptr addrspace(1) %out, i32 %own
  store i32 %8, ptr addrspace(1) %9
  ret void
}";

pub(super) fn run_reversal(shader: &Shader) -> Result<()> {
    let mut job = Job::new([1, 2, 1]);
    job.group_size = Some([48, 4, 1]);
    let buffer = Arg::new(ArgKind::Buffer(None), [0; 4 * 192]);
    job.args = vec![Arg::new(ArgKind::ByValue, [200]), buffer, Arg::new(ArgKind::ByValue, bytes(&[3, 1000]))];
    let found = words(&opsmith_sim::run(&shader.to_elf(), &job, &Default::default())?.buffers[&1]);
    ensure!(found.iter().copied().eq((0..192).rev().map(|other| 1000 * other + 202)), "it gives {found:?}");
    Ok(())
}
