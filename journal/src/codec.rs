//! The one place that knows bincode, for the journal and for the keeper's messages.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The longest encoded value. Without a limit, a damaged length would abort the process.
pub const LIMIT: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum CodecError {
    #[error(transparent)]
    Encode(#[from] bincode::error::EncodeError),
    #[error(transparent)]
    Decode(#[from] bincode::error::DecodeError),
    #[error("a record of {0} bytes is over the limit of {LIMIT}")]
    TooLong(usize),
    #[error("a record is followed by {0} stray bytes")]
    Trailing(usize),
}

fn config() -> impl bincode::config::Config {
    // bincode charges each integer at its full width, up to eight times its encoded size.
    bincode::config::standard().with_limit::<{ LIMIT * 8 }>()
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
    let bytes = bincode::serde::encode_to_vec(value, config())?;
    if bytes.len() > LIMIT { Err(CodecError::TooLong(bytes.len())) } else { Ok(bytes) }
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, CodecError> {
    let (value, used) = bincode::serde::decode_from_slice(bytes, config())?;
    if used == bytes.len() { Ok(value) } else { Err(CodecError::Trailing(bytes.len() - used)) }
}
