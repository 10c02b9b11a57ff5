#version 450
// An input attachment is an image that is read at the fragment's own pixel.
layout(binding = 0, input_attachment_index = 0) uniform subpassInput before;
layout(location = 0) out vec4 target;
void main() { target = subpassLoad(before).gbra; }
