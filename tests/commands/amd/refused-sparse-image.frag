#version 450
#extension GL_ARB_sparse_texture2 : require
// $1 compile %s --target gfx1100 -o %t/a
// > OpImageSparseSampleImplicitLod cannot be compiled for AMD
// > refused-sparse-image.frag:10
layout(binding = 0) uniform sampler2D map;
layout(location = 0) out vec4 target;

void main() {
    sparseTextureARB(map, gl_FragCoord.xy, target);
}
