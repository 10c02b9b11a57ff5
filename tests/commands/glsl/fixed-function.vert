// With no version this is GLSL 1.10. Its varyings are declared in another order than the fragment shader's.
// $ compile %s --target vulkan1.0 --out-dir %t
// > warning: varyings without a location were numbered for this stage alone
// > `shade`
// $ compile %s fixed-function.frag --link --target vulkan1.0 --emit asm --out-dir %t
// ! warning
// file %t/fixed-function.vert.spvasm
// > "gl_ModelViewProjectionMatrix"
// ! opsmithRaised
attribute float sample;
varying vec3 normal;
varying float shade;
uniform float gain;

void main() {
    gl_Position = ftransform();
    normal = gl_NormalMatrix * gl_Normal;
    shade = sample * gain * dot(normal, gl_LightSource[0].position.xyz);
    gl_FrontColor = gl_Color * gl_FrontMaterial.diffuse;
    gl_TexCoord[1] = gl_TextureMatrix[1] * gl_MultiTexCoord1;
    gl_FogFragCoord = length(gl_ModelViewMatrixInverseTranspose * gl_Vertex);
    gl_ClipVertex = gl_Vertex;
}
