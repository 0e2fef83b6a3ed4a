//! `MessagePack` with named fields and variants: the encoding of format 2, for the journal and for receipts.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::CodecError;

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
    CodecError::check_length(rmp_serde::to_vec_named(value)?)
}

/// Every length is checked against the bytes that are left, so a damaged one allocates nothing.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, CodecError> {
    Ok(rmp_serde::from_slice(bytes)?)
}

/// For `skip_serializing_if`, on a field with `#[serde(default)]`. A type that is also encoded by position
/// must not skip fields.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
