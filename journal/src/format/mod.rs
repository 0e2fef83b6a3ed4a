//! How records become bytes.

mod error;
pub mod named;
pub mod positional;
pub mod v1;

pub use error::CodecError;
