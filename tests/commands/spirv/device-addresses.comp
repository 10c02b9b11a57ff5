// A stored device address keeps its type, here in a cycle, and needs no 64-bit integer to come from a pair.
// $ compile %s --target vulkan1.2 --emit asm -o -
// > PhysicalStorageBuffer64
// > OpTypeForwardPointer
// > Aligned 8
// ! Int64
#version 450
#extension GL_EXT_buffer_reference_uvec2 : require
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; int value; };
layout(push_constant) uniform Start { uvec2 first; };

void main() {
    Node node = Node(first);
    for (int i = 0; i < 3; i++) node = node.next;
    node.value = -1;
}
