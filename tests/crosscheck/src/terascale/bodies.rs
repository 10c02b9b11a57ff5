//! Small functions in LLVM IR, their inputs, and what lli makes of them on the host.

use std::fmt::Write;

use anyhow::{Context as _, Result, ensure};
use opsmith_harness::{Context, output};

/// How many rows of inputs each function gets: two waves' worth.
pub(super) const ROWS: usize = 128;
const ATOMICS: [&str; 10] = ["add", "sub", "and", "or", "xor", "min", "max", "umin", "umax", "xchg"];
const INTEGERS: [u32; 11] = [0, 1, 3, 31, 32, 1000, 0x00FF_FFFF, 0x1234_5678, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF];
const FLOATS: [f32; 11] = [0.0, 1.0, -1.0, 0.5, 1.5, 2.5, -2.75, 0.1, 3.3, -100.25, 314.0];

pub(super) struct Body {
    pub name: String,
    /// For floats, relative to the larger of 1 and the right value.
    tolerance: f32,
    text: String,
}

/// What a function leaves: its result, and the four dwords at `%g`.
pub(super) type Row = [u32; 5];

pub(super) fn all() -> Result<Vec<Body>> {
    let (mut bodies, text) = (Vec::new(), include_str!("bodies.txt").replace("\n    ", "; "));
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (head, text) = line.split_once(": ").context("a body needs a name")?;
        let (name, tolerance) = head.split_once(" ~").unwrap_or((head, "0"));
        for atomic in &ATOMICS[..if name.contains("ATOMIC") { ATOMICS.len() } else { 1 }] {
            let (name, text) = (name.replace("ATOMIC", atomic), text.replace("ATOMIC", atomic).replace("; ", "\n  "));
            bodies.push(Body { name, tolerance: tolerance.parse()?, text });
        }
    }
    Ok(bodies)
}

impl Body {
    pub(super) fn needs_kernel(&self) -> bool {
        self.text.contains("addrspace") || self.name.ends_with("-kernel")
    }

    /// Each row's `a`, `b`, `c` and one more dword.
    pub(super) fn inputs(&self) -> Vec<[u32; 4]> {
        let values = if self.text.contains("%x") { FLOATS.map(f32::to_bits) } else { INTEGERS };
        let count = values.len();
        (0..ROWS).map(|row| [row, row / count, 7 * row + row / count, 5 * row].map(|it| values[it % count])).collect()
    }

    pub(super) fn agrees(&self, ours: u32, right: u32) -> bool {
        let (found, wanted) = (f32::from_bits(ours), f32::from_bits(right));
        ours == right || self.tolerance > 0.0 && (found - wanted).abs() <= self.tolerance * wanted.abs().max(1.0)
    }

    /// llc gives an atomic in a buffer its byte address, where the hardware takes a dword's index, so a caller passes
    /// that as `%g.index`.
    pub(super) fn function(&self, name: &str) -> String {
        let result = match () {
            _ if self.text.contains("%s =") => "%r = bitcast float %s to i32",
            _ if self.text.contains("%t =") => "%r = sext i1 %t to i32",
            _ => "",
        };
        let (parameters, text) = ("ptr addrspace(1) %g, ptr addrspace(1) %g.index, ptr addrspace(3) %l", &self.text);
        format!(
            "define internal i32 @{name}(i32 %a, i32 %b, i32 %c, {parameters}) alwaysinline {{
entry:
  %x = bitcast i32 %a to float
  %y = bitcast i32 %b to float
  %z = bitcast i32 %c to float
  {text}
  {result}
  ret i32 %r
}}\n"
        )
    }
}

const HOST: &str = r#"
@row = constant [16 x i8] c"%x %x %x %x %x\0A\00"
declare i32 @printf(ptr, ...)
define void @run(ptr %f, i32 %a, i32 %b, i32 %c, i32 %d) {
entry:
  %g = alloca <4 x i32>
  %l = alloca <4 x i32>
  %0 = insertelement <4 x i32> poison, i32 %a, i32 0
  %1 = insertelement <4 x i32> %0, i32 %b, i32 1
  %2 = insertelement <4 x i32> %1, i32 %c, i32 2
  %3 = insertelement <4 x i32> %2, i32 %d, i32 3
  store <4 x i32> %3, ptr %g
  %r = call i32 %f(i32 %a, i32 %b, i32 %c, ptr %g, ptr %g, ptr %l)
  %v = load <4 x i32>, ptr %g
  %x = extractelement <4 x i32> %v, i32 0
  %y = extractelement <4 x i32> %v, i32 1
  %z = extractelement <4 x i32> %v, i32 2
  %w = extractelement <4 x i32> %v, i32 3
  %count = call i32 (ptr, ...) @printf(ptr @row, i32 %r, i32 %x, i32 %y, i32 %z, i32 %w)
  ret void
}
"#;

/// The right rows of each body, from one run of lli.
pub(super) fn on_host(context: &Context, bodies: &[Body]) -> Result<Vec<Vec<Row>>> {
    let (mut module, mut calls) = (HOST.to_owned(), String::new());
    for (index, body) in bodies.iter().enumerate() {
        module += &body.function(&format!("f{index}")).replace(", addrspace(5)", "");
        for [a, b, c, d] in body.inputs() {
            writeln!(calls, "  call void @run(ptr @f{index}, i32 {a}, i32 {b}, i32 {c}, i32 {d})")?;
        }
    }
    let flat = [1, 3, 5].into_iter().fold(module, |module, space| module.replace(&format!(" addrspace({space})"), ""));
    let path = context.scratch("host.ll");
    std::fs::write(&path, format!("{flat}define i32 @main() {{\n{calls}  ret i32 0\n}}\n"))?;
    let printed = String::from_utf8(output(context.tool("lli-22")?.arg("-O0").arg(path))?)?;
    let words = printed.split_whitespace().map(|word| u32::from_str_radix(word, 16)).collect::<Result<Vec<_>, _>>()?;
    let rows: &[Row] = words.as_chunks().0;
    ensure!(rows.len() == ROWS * bodies.len(), "lli printed {} rows", rows.len());
    Ok(rows.chunks(ROWS).map(<[_]>::to_vec).collect())
}
