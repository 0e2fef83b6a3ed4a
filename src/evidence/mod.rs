//! What was measured, exactly: files, source and variables.

pub mod artifacts;
pub mod checkout;
pub mod fingerprint;
pub mod git;
pub mod history;
pub mod snapshot;
pub mod source;
pub mod variables;
pub mod worker;
