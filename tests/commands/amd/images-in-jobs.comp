#version 450
// An image that is written comes back as bytes and as a picture. A job that does not suit the shader says why.
// $ run %s --job images-in-jobs.json --out %t/interpreted
// file %t/interpreted/arg1.bin
// > dcbaDCBA
// $ compile %s --target gfx1100 -o %t/code
// $ run %t/code --job images-in-jobs.json --out %t/simulated
// file %t/simulated/arg1.bin
// > dcbaDCBA
// file %t/simulated/arg1.png
// > PNG
// $1 run %s -DSOURCE=sampler3D --job images-in-jobs.json
// > the shader uses a 3D image of floats at set 0, binding 0, which argument 0 is not
// $1 run %s -DSOURCE=usampler2D --job images-in-jobs.json
// > a 2D image of integers
// $1 run %s -DTARGET=2 --job images-in-jobs.json
// > the job has no image or sampler for set 0, binding 2
#ifndef SOURCE
#define SOURCE sampler2D
#endif
#ifndef TARGET
#define TARGET 1
#endif
layout(local_size_x = 2) in;
layout(binding = 0) uniform SOURCE source;
layout(binding = TARGET, rgba8ui) uniform uimage2D target;

void main() {
    int x = int(gl_LocalInvocationID.x);
    vec4 color = texelFetch(source, textureSize(source, 0) - 1 - x * (textureSize(source, 0) - 1), 0);
    imageStore(target, ivec2(x, 0), uvec4(round(255 * color.abgr)));
}
