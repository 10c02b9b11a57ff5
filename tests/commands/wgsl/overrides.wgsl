// Overrides set values, a workgroup's size and an array's length. Those without an id take the free ones in order.
// job {"groups": [1, 1, 1], "args": [{"set": 0, "binding": 0, "size": 16}]}
// = 0 f32: 4 2 0 0
// job {"groups": [1, 1, 1], "spec": {"0": 4, "1": 0.5, "2": 1}, "args": [{"set": 0, "binding": 0, "size": 16}]}
// = 0 f32: -4 -3 -2 -1
// $ compile %s --target vulkan1.3 --emit asm -o -
// > SpecId
override width: u32 = 2;
@id(1) override gain = 1.0;
override negate: bool;
override double_gain = (gain + gain) * 1.0;

@group(0) @binding(0) var<storage, read_write> out: array<f32>;
var<workgroup> tile: array<f32, width * 2>;

@compute @workgroup_size(width)
fn main(@builtin(local_invocation_index) index: u32) {
    tile[width + index] = f32(index + 1) * double_gain;
    workgroupBarrier();
    let mirrored = tile[2 * width - 1 - index];
    out[index] = select(mirrored, -mirrored, negate);
}
