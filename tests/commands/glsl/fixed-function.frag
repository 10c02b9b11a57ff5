#version 120
// $ compile %s --target vulkan1.3 --emit asm -o -
// > "texture"
// > OpImageSampleProjDrefImplicitLod
varying float shade;
varying vec3 normal;
varying vec4 gl_TexCoord[2];
uniform float bias, gain;
uniform sampler2D texture;
uniform sampler2DShadow depth;

void main() {
    vec4 colour = texture2D(texture, gl_TexCoord[1].st, bias) * shadow2DProj(depth, gl_TexCoord[1]).r;
    float fog = clamp((gl_Fog.end - gl_FogFragCoord) * gl_Fog.scale, 0.0, 1.0);
    gl_FragData[0] = mix(gl_Fog.color, colour * gl_Color * shade * gain, fog);
    gl_FragData[1] = vec4(normal, 1.0);
}
