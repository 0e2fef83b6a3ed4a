//! What was measured, exactly: files, source and variables.

pub mod artifacts;
pub mod binding;
pub mod fingerprint;
pub mod manifest;
pub mod seal;
pub mod source;
pub mod untracked;
pub mod variables;
