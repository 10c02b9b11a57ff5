#version 450
// What a back end refuses is shown in the source too.
// $1 compile %s --target gfx900 -o %t/a
// > later-stage.comp:9
#extension GL_EXT_debug_printf : require
layout(binding = 0) buffer Data { uint word; };
void main() {
    word = 1;
    debugPrintfEXT("hello");
}
