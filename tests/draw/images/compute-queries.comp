#version 450
// The size of each kind of image and view.
layout(local_size_x = 3) in;
layout(binding = 0) uniform sampler1D row;
layout(binding = 1) uniform sampler1DArray rows;
layout(binding = 2) uniform sampler2D picture;
layout(binding = 3) uniform sampler2DArray layers;
layout(binding = 4) uniform sampler3D volume;
layout(binding = 5) uniform samplerCube cube;
layout(binding = 6) uniform samplerCubeArray cubes;
layout(binding = 7) uniform sampler2DMSArray stack;
layout(binding = 8, rgba8) uniform readonly image2DMS several;
layout(binding = 9, rgba8) uniform readonly imageCubeArray stored_cubes;
layout(binding = 10, rgba8) uniform readonly image3D stored_volume;
layout(binding = 11, rg16f) uniform readonly imageBuffer texels;
layout(binding = 12) buffer Results { ivec4 results[][12]; };

void main() {
    int level = int(gl_LocalInvocationIndex);
    results[level] = ivec4[](
        ivec4(textureSize(row, level), 0, 0, textureQueryLevels(row)),
        ivec4(textureSize(rows, level), 0, textureQueryLevels(rows)),
        ivec4(textureSize(picture, level), 0, textureQueryLevels(picture)),
        ivec4(textureSize(layers, level), textureQueryLevels(layers)),
        ivec4(textureSize(volume, level), textureQueryLevels(volume)),
        ivec4(textureSize(cube, level), 0, textureQueryLevels(cube)),
        ivec4(textureSize(cubes, level), textureQueryLevels(cubes)),
        ivec4(textureSize(stack), textureSamples(stack)),
        ivec4(imageSize(several), 0, imageSamples(several)),
        ivec4(imageSize(stored_cubes), 0),
        ivec4(imageSize(stored_volume), 0),
        ivec4(imageSize(texels)));
}
