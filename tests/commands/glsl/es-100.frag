#version 100
// $ compile %s --target vulkan1.3 --emit asm -o -
// > OpDPdx
// > OpImageSampleExplicitLod
// Raising keeps the lines.
// $1 compile %s -DBROKEN --target vulkan1.3 -o %t/a --diagnostics short
// > es-100.frag:23:5: error: `missing`: no matching
#extension GL_OES_standard_derivatives : enable
#extension GL_EXT_shader_texture_lod : require
#if !defined(GL_ES) || __VERSION__ != 100
#error the source is preprocessed by the rules of its own version
#endif
precision mediump float;
varying vec3 direction;
uniform samplerCube sampler;
struct Light { vec3 colour; float buffer; };
uniform Light lights[2];

float round(float x) { return floor(x + 0.5); }
void main() {
    gl_FragColor = textureCubeLodEXT(sampler, direction, round(dFdx(direction.x))) * lights[1].buffer;
#ifdef BROKEN
    missing();
#endif
}
