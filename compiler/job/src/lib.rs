//! The job files that describe a dispatch to opsmith's interpreter and simulator.
