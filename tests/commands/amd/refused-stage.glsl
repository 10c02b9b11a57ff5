#version 450
// $1 compile %s -fshader-stage=geom --target gfx1100 -o %t/a
// > Geometry
layout(points) in;
layout(points, max_vertices = 1) out;

void main() {
    EmitVertex();
}
