//! The GLSL front end of the opsmith GPU compiler.
