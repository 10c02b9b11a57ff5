#include "weights.glsl"

float luminance(vec3 colour) {
    return dot(colour, WEIGHTS);
}
