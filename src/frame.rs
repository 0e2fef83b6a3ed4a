//! Frames some bytes with their length and their CRC-32, for the keeper's socket and receipt, and for the index.

use std::io::{self, Read};

use journal::format::positional;
use serde::Serialize;
use serde::de::DeserializeOwned;

const HEADER: usize = 8;

pub fn wrap(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_le_bytes(), &crc32fast::hash(body).to_le_bytes(), body].concat()
}

/// Frames a value in bincode.
pub fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok(wrap(&positional::encode(value).map_err(io::Error::other)?))
}

fn split(header: [u8; HEADER]) -> (usize, u32) {
    let both = u64::from_le_bytes(header);
    (both as u32 as usize, (both >> 32) as u32)
}

/// The size of the frame that `bytes` starts with, once all of it is there.
pub fn complete(bytes: &[u8]) -> Option<usize> {
    Some(HEADER + split(*bytes.first_chunk()?).0).filter(|&size| size <= bytes.len())
}

/// The body of the next frame. One that is cut short or fails its checksum is an error.
pub fn read_body(source: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut header = [0; HEADER];
    source.read_exact(&mut header)?;
    let (length, checksum) = split(header);
    // The buffer grows only as bytes arrive, whatever a damaged length says.
    let mut body = Vec::with_capacity(length.min(1 << 16));
    source.take(length as u64).read_to_end(&mut body)?;
    if body.len() != length || crc32fast::hash(&body) != checksum {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "a torn frame"));
    }
    Ok(body)
}

pub fn read<T: DeserializeOwned>(source: &mut impl Read) -> io::Result<T> {
    positional::decode(&read_body(source)?).map_err(io::Error::other)
}
