// A pair in GLSL 1.10 gives a file for each stage, whichever comes first.
// $ compile --link old-style.frag %s --target r600 --out-dir %t --stats json
// > old-style.frag
// > old-style.vert
// $ compile --link old-style.frag %s --target rv770 --emit asm --out-dir %t
// file %t/old-style.frag.s
// > sample
// > export_done
// file %t/old-style.vert.s
// > vfetch
// > export_done
// $2 compile --link %s old-style.frag --target r600 -o %t/both
// > use --out-dir
uniform mat4 transform;
attribute vec4 position;
varying vec2 place;
varying float unread;

void main() {
    place = position.xy;
    unread = sin(position.z);
    gl_Position = transform * position;
}
