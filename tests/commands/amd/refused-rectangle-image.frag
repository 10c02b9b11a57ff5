#version 450
// $1 compile %s --target gfx900 -o %t/a
// > the resource `map` is a rectangle image
layout(binding = 0) uniform sampler2DRect map;
layout(location = 0) out vec4 target;

void main() {
    target = texture(map, gl_FragCoord.xy);
}
