//! What was measured, exactly: files, source and variables.

pub mod artifacts;
pub mod binding;
pub mod checkout;
pub mod fingerprint;
pub mod git;
pub mod history;
pub mod seal;
pub mod snapshot;
pub mod source;
pub mod variables;
pub mod worker;
