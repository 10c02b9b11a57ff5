//! A strict simulator for AMD GPU code objects.
