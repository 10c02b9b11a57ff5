// Comments in an override's declaration are no part of it, whatever they hold.
// job {"groups": [1], "args": [{"binding": 0, "size": 8}]}
// = 0 u32: 6 7
override side = 3u;
override both = side // one; and the other
    * 2;
override more /* = /* größe; */ 9; */ = both + 1;

@group(0) @binding(0) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(1)
fn main() {
    out[0] = both;
    out[1] = more;
}
