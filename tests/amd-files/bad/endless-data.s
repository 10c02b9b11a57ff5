.data
.fill 1 << 28, 8, 1
