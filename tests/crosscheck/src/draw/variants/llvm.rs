//! The variants as a kernel of LLVM's intrinsics. It does what LLVM leaves to a front end: a cube's face, and 1D images
//! on GFX9. The order and the packing of the operands in registers are llc's.

use opsmith_isa::resource::IMAGE_BYTES;
use opsmith_isa::{Feature, Processor};
use opsmith_job::Dimension;

use super::inputs::{Binding, LANES, ROWS, Row};
use super::{Level, Lookup, OFFSET, Shape, Variant};

/// What has 16 bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Width {
    Full,
    Data,
    Address,
    Gradients,
}

/// Values are kept with their types, as operands are written.
struct Writer {
    shape: Shape,
    /// A 1D image is addressed as one row.
    adds_row: bool,
    width: Width,
    code: Vec<String>,
}

pub(super) fn kernel(shape: Shape, variants: &[Variant], processor: Processor, width: Width) -> String {
    let adds_row = shape.dimension == Dimension::D1 && processor.has(Feature::Images1dAs2d);
    let mut writer = Writer { shape, adds_row, width, code: Vec::new() };
    for (place, &variant) in variants.iter().enumerate().filter(|(_, variant)| variant.is_on(processor)) {
        let (result, slot) = (writer.variant(variant, place), writer.row_of(Binding::Results, 1, place * LANES));
        writer.code.push(format!("store {result}, {slot}"));
    }
    let parameter =
        |binding| format!("ptr addrspace({}) noalias %set0_binding{binding}", if binding < 2 { 1 } else { 4 });
    let parameters: Vec<_> = (0..2 + Binding::images(shape).len()).map(parameter).collect();
    let (parameters, code) = (parameters.join(", "), writer.code.join("\n"));
    format!(
        "define amdgpu_kernel void @main({parameters}) {{\n%lane = call i32 @llvm.amdgcn.workitem.id.x()\n{code}\nret void\n}}\n"
    )
}

impl Writer {
    fn value(&mut self, ty: &str, instruction: String) -> String {
        let name = format!("%v{}", self.code.len());
        self.code.push(format!("{name} = {instruction}"));
        format!("{ty} {name}")
    }

    fn call(&mut self, ty: &str, name: &str, operands: &[String]) -> String {
        self.value(ty, format!("call {ty} @llvm.{name}({})", operands.join(", ")))
    }

    fn row_of(&mut self, buffer: Binding, stride: usize, first: usize) -> String {
        let start = format!("ptr addrspace(1) %set0_binding{}", buffer as usize);
        self.value("ptr addrspace(1)", format!("getelementptr [{stride} x <4 x i32>], {start}, i32 %lane, i32 {first}"))
    }

    fn row(&mut self, row: Row, ty: &str) -> String {
        let pointer = self.row_of(Binding::Operands, ROWS, row as usize);
        self.value(&format!("<4 x {ty}>"), format!("load <4 x {ty}>, {pointer}"))
    }

    fn operands(&mut self, row: Row, ty: &str) -> [String; 4] {
        let all = self.row(row, ty);
        [0, 1, 2, 3].map(|at| self.value(ty, format!("extractelement {all}, i32 {at}")))
    }

    fn narrowed(&mut self, value: String, is_narrow: bool) -> String {
        match value.starts_with("i32") {
            _ if !is_narrow => value,
            true => self.value("i16", format!("trunc {value} to i16")),
            false => self.value("half", format!("fptrunc {value} to half")),
        }
    }

    /// Calls an intrinsic with the operands before its address, that address, and the descriptors.
    fn access(
        &mut self,
        ty: &str,
        name: &str,
        mut operands: Vec<String>,
        address: Vec<String>,
        binding: Binding,
    ) -> String {
        let has_sampler = ["sample", "gather4", "getlod"].iter().any(|it| name.starts_with(it));
        operands.extend(address.into_iter().map(|part| self.narrowed(part, self.width == Width::Address)));
        let table = format!("ptr addrspace(4) %set0_binding{}", binding as usize);
        operands.push(self.value("<8 x i32>", format!("load <8 x i32>, {table}")));
        if has_sampler {
            let place = self.value("ptr addrspace(4)", format!("getelementptr i8, {table}, i32 {IMAGE_BYTES}"));
            operands.extend([self.value("<4 x i32>", format!("load <4 x i32>, {place}")), "i1 false".to_owned()]);
        }
        let dimension = if self.shape.is_cube() { "cube".to_owned() } else { self.shape.name() };
        let dimension = if self.adds_row { dimension.replace('1', "2") } else { dimension };
        let call = format!("call {ty} @llvm.amdgcn.image.{name}.{dimension}({}, i32 0, i32 0)", operands.join(", "));
        if ty != "void" {
            return self.value(ty, call);
        }
        self.code.push(call);
        String::new()
    }

    /// Reads floats, of 16 bits if the data has so many.
    fn read(&mut self, name: &str, operands: Vec<String>, address: Vec<String>, binding: Binding) -> String {
        if self.width != Width::Data {
            return self.access("<4 x float>", name, operands, address, binding);
        }
        let halves = self.access("<4 x half>", name, operands, address, binding);
        self.value("<4 x float>", format!("fpext {halves} to <4 x float>"))
    }

    /// These channels, and then zeros. Channel 4 is zero.
    fn picked(&mut self, all: &str, channels: impl IntoIterator<Item = usize>) -> String {
        let mask: Vec<_> = channels.into_iter().chain([4; 4]).take(4).map(|at| format!("i32 {at}")).collect();
        self.value(
            "<4 x float>",
            format!("shufflevector {all}, <4 x float> zeroinitializer, <4 x i32> <{}>", mask.join(", ")),
        )
    }

    fn with_row(&self, parts: &[String], row: &str) -> Vec<String> {
        let mut parts = parts.to_vec();
        parts.splice(1..1, self.adds_row.then(|| row.to_owned()));
        parts
    }

    fn texel(&mut self, row: Row, has_last: bool) -> Vec<String> {
        let parts = self.operands(row, "i32");
        let mut address = self.with_row(&parts[..self.shape.indices()], "i32 0");
        address.extend(has_last.then(|| parts[3].clone()));
        address
    }

    fn coordinate(&mut self) -> Vec<String> {
        let parts = self.operands(Row::Coordinate, "float");
        if !self.shape.is_cube() {
            return self.with_row(&parts[..self.shape.indices()], "float 0.5");
        }
        let [s, t, major, face] =
            ["sc", "tc", "ma", "id"].map(|it| self.call("float", &format!("amdgcn.cube{it}"), &parts[..3]));
        let distance = self.call("float", "fabs", &[major]);
        let scale = self.call("float", "amdgcn.rcp", &[distance]);
        let [s, t] = [s, t].map(|it| self.call("float", "fma", &[it, scale.clone(), "float 1.5".to_owned()]));
        vec![s, t, self.call("float", "fma", &[parts[3].clone(), "float 8.0".to_owned(), face])]
    }

    fn variant(&mut self, variant: Variant, place: usize) -> String {
        let (shape, all) = (self.shape, || vec!["i32 15".to_owned()]);
        match variant {
            Variant::Lookup(lookup) => self.lookup(lookup),
            Variant::Lod => {
                let coordinate = self.coordinate();
                let both = self.access("<4 x float>", "getlod", vec!["i32 3".to_owned()], coordinate, Binding::Colors);
                self.picked(&both, 0..2)
            }
            Variant::Fetch => {
                let address = self.texel(Row::Fetched, true);
                self.read(if shape.has_samples { "load" } else { "load.mip" }, all(), address, Binding::Colors)
            }
            Variant::Replace => {
                let (address, mut new) = (self.texel(Row::Texel, shape.has_samples), self.row(Row::Scalars, "float"));
                let old = self.read("load", all(), address.clone(), Binding::Stored);
                if self.width == Width::Data {
                    new = self.value("<4 x half>", format!("fptrunc {new} to <4 x half>"));
                }
                self.access("void", "store", [vec![new], all()].concat(), address, Binding::Stored);
                old
            }
            Variant::Size => {
                let [.., level] = self.operands(Row::Fetched, "i32");
                let level = if shape.has_samples { "i32 0".to_owned() } else { level };
                let size = self.access("<4 x float>", "getresinfo", all(), vec![level], Binding::Colors);
                let layers = shape.is_array.then(|| shape.axes() + usize::from(self.adds_row));
                let sides = (0..shape.axes()).chain(layers).chain([4; 2]).take(3);
                let size = self.picked(&size, sides.chain((!shape.has_samples).then_some(3)));
                let (size, faces) = (
                    self.value("<4 x i32>", format!("bitcast {size} to <4 x i32>")),
                    if shape.is_cube() { 6 } else { 1 },
                );
                self.value("<4 x i32>", format!("udiv {size}, <i32 1, i32 1, i32 {faces}, i32 1>"))
            }
            Variant::Atomic(name, _) => {
                let ([seed, expected, ..], address) =
                    (self.operands(Row::Atomic, "i32"), self.texel(Row::Texel, shape.has_samples));
                let mut data = vec![self.value("i32", format!("mul {seed}, {}", 2 * place + 1))];
                data.extend((name == "cmpswap").then_some(expected));
                let old = self.access("i32", &format!("atomic.{name}"), data, address, Binding::Counters);
                self.value("<4 x i32>", format!("insertelement <4 x i32> zeroinitializer, {old}, i32 0"))
            }
        }
    }

    fn lookup(&mut self, lookup: Lookup) -> String {
        let [bias, level, least, reference] = self.operands(Row::Scalars, "float");
        let offset = OFFSET[..self.shape.axes()].iter().rfold(0, |packed, texels| packed << 8 | texels & 63);
        let (mut operands, mut address) = (vec![format!("i32 {}", lookup.mask)], self.coordinate());
        operands.extend(lookup.offsets.then(|| format!("i32 {offset}")));
        operands.extend((lookup.level == Level::Biased).then(|| self.narrowed(bias, self.width == Width::Address)));
        operands.extend(lookup.compares.then_some(reference));
        for row in [Row::FaceAcross, Row::FaceDown].into_iter().filter(|_| lookup.level == Level::Gradients) {
            let (parts, is_narrow) =
                (self.operands(row, "float"), matches!(self.width, Width::Address | Width::Gradients));
            let parts = self.with_row(&parts[..self.shape.axes()], "float 0.0");
            operands.extend(parts.into_iter().map(|part| self.narrowed(part, is_narrow)));
        }
        address.extend((lookup.level == Level::Given).then_some(level).or(lookup.clamps.then_some(least)));
        let result = self.read(&lookup.name("."), operands, address, lookup.binding());
        self.picked(&result, 0..lookup.channels().len())
    }
}
