// Found beside the file that includes it.
uint scale(uint x) {return FACTOR * x; }
