// Evergreen interpolates in the shader, and R600 before it. Only R600 takes angles in radians.
// $ compile %s --target cypress --emit asm -o -
// > interp_xy
// ! 6.28
// $ compile %s --target r600 --emit asm -o -
// ! interp_xy
// > 6.28
uniform sampler2D picture;
varying vec2 place;

vec4 tinted(vec4 color) { return color * cos(place.x); }

void main() { gl_FragColor = tinted(texture2D(picture, place)); }
