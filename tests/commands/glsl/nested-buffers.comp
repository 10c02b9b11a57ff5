#version 450
// The second index picks a buffer too, and is no offset into the first.
// $1 compile %s --target gfx900 -o %t/a
// > an array of arrays of buffers cannot be compiled
// $1 compile %s --target cypress -o %t/a
// > an array of arrays of buffers cannot be compiled
layout(binding = 0) buffer Cell { uint word; } grid[2][3];

void main() { grid[1][2].word = 7; }
