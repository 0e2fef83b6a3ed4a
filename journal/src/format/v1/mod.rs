//! Reads format 1, which is positional bincode, by translating each record into format 2.
//!
//! This module is frozen. It produces bytes and uses none of the crate's other types, so those can gain fields
//! without touching it.

mod events;
mod types;

pub use events::Upgrader;

use super::{CodecError, named, positional};

/// Translates one execution of a version 1 receipt.
pub fn upgrade_execution(bytes: &[u8]) -> Result<Vec<u8>, CodecError> {
    named::encode(&positional::decode::<types::Execution>(bytes)?)
}

/// Translates the last sweep of a version 1 receipt.
pub fn upgrade_sweep(bytes: &[u8]) -> Result<Vec<u8>, CodecError> {
    named::encode(&positional::decode::<types::Swept>(bytes)?)
}
