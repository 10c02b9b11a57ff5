#version 450
layout(location = 2, component = 1) in vec2 middle;
layout(location = 2, component = 3) in float last;
layout(location = 0) out vec2 front;
layout(location = 0, component = 2) out vec2 back;
void main() {
    front = middle;
    back = vec2(last, 1);
}
