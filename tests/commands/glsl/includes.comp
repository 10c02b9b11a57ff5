#version 450
// $ compile %s -I include -DFACTOR=3 --target vulkan1.3 -o %t/a.spv -MD
// file %t/a.spv.d
// > a.spv: includes.comp include/scale.h include/nested.h
// $1 compile %s --target vulkan1.3 -o %t/a.spv
// > includes.comp:15
// > scale.h
// An error in an included file names that file, and one after it the right line of this.
// $1 compile %s -I include --target vulkan1.3 -o %t/a.spv --diagnostics short
// > include/nested.h:2:28: error: `FACTOR`: undeclared identifier
// $1 compile %s -I include -DFACTOR -DBROKEN --target vulkan1.3 -o %t/a.spv
// > includes.comp:20:5
// > missing = 1;

#include <scale.h>
layout(binding = 0) buffer Data { uint word; };
void main() {
    word = scale(word);
#ifdef BROKEN
    missing = 1;
#endif
}
