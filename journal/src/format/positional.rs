//! bincode, which is compact and knows fields by position alone. It suits data that one release both writes
//! and reads, or that can be rebuilt: the keeper's messages and the index. Format 1 used it for everything.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{CodecError, LIMIT};

fn config() -> impl bincode::config::Config {
    // bincode charges each integer at its full width, up to eight times its encoded size.
    bincode::config::standard().with_limit::<{ LIMIT * 8 }>()
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
    CodecError::check_length(bincode::serde::encode_to_vec(value, config())?)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, CodecError> {
    let (value, used) = bincode::serde::decode_from_slice(bytes, config())?;
    if used == bytes.len() { Ok(value) } else { Err(CodecError::Trailing(bytes.len() - used)) }
}
