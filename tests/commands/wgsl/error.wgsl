// $1 compile %s --target vulkan1.3 -o %t/a --diagnostics json
// > "severity":"error"
// > "file":"error.wgsl","line":6,"column":21
@compute @workgroup_size(1)
fn main() {
    let größe = 1 + missing;
}
