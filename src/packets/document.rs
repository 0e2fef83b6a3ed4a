//! Files in JSON or YAML.

use std::io;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::files::{self, ReadError};
use crate::strict_json::{self, JsonError};

const LARGEST_FILE: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Json(#[from] JsonError),
    #[error(transparent)]
    Yaml(Box<serde_saphyr::Error>),
}

pub fn yaml(document: &impl Serialize) -> io::Result<String> {
    serde_saphyr::to_string(document).map_err(io::Error::other)
}

/// Reads a file that ends in `.json` as JSON, and any other as YAML. A duplicate key is an error.
pub fn read(path: &Path) -> Result<Value, DocumentError> {
    let text = files::read_text_within(path, LARGEST_FILE)?;
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) {
        return Ok(strict_json::parse(text.as_bytes())?);
    }
    // In YAML 1.2, the key `n` and the value `no` are text.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(&text, options).map_err(|error| DocumentError::Yaml(error.into()))
}
