#version 450
// No AMD processor divides integers, and GFX6 cannot round a double down. grammars/rules/expand says how to do without.
layout(binding = 0) buffer Data { double real; uint dividend, divisor; };
layout(local_size_x = 1) in;

void main() {
    real = floor(real);
    dividend /= divisor;
}
