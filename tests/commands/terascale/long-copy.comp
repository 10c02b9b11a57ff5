#version 450
// The source loads 600 words before it stores any. They fit only if each is loaded just before it is stored.
// $ compile %s --target cayman --check-allocation --max-vgprs 8 -o %t/a
layout(local_size_x = 1) in;
layout(binding = 0) buffer From { uint from[600]; };
layout(binding = 1, std140) buffer To { uint to[600]; };

void main() { to = from; }
