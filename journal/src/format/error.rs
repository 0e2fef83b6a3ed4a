//! Why a record could not be encoded or decoded.

/// The longest encoded value. Without a limit, a damaged length would abort the process.
pub const LIMIT: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum CodecError {
    #[error(transparent)]
    EncodeNamed(#[from] rmp_serde::encode::Error),
    #[error(transparent)]
    DecodeNamed(#[from] rmp_serde::decode::Error),
    #[error(transparent)]
    EncodePositional(#[from] bincode::error::EncodeError),
    #[error(transparent)]
    DecodePositional(#[from] bincode::error::DecodeError),
    #[error("a record of {0} bytes is over the limit of {LIMIT}")]
    TooLong(usize),
    #[error("a record is followed by {0} stray bytes")]
    Trailing(usize),
}

impl CodecError {
    pub(super) fn check_length(bytes: Vec<u8>) -> Result<Vec<u8>, Self> {
        if bytes.len() > LIMIT { Err(Self::TooLong(bytes.len())) } else { Ok(bytes) }
    }
}
