//! Reads JSON that someone else wrote. Its shape is bounded before any of it is kept, and a duplicate
//! key, which a parser would resolve in silence, is an error.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

const DEPTH: u32 = 32;
const VALUES: u64 = 500_000;
const STRING_LENGTH: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("it is UTF-16; save it as UTF-8")]
    Utf16,
    #[error(transparent)]
    Syntax(#[from] serde_json::Error),
    /// It names the field.
    #[error(transparent)]
    Field(#[from] serde_path_to_error::Error<serde_json::Error>),
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, JsonError> {
    parse_within(bytes, VALUES)
}

/// For a file that its length alone bounds.
pub fn parse_large<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, JsonError> {
    parse_within(bytes, u64::MAX)
}

fn parse_within<T: DeserializeOwned>(bytes: &[u8], values: u64) -> Result<T, JsonError> {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(JsonError::Utf16);
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut shape = serde_json::Deserializer::from_slice(bytes);
    Bounds { depth: 0, values: &Cell::new(values) }.deserialize(&mut shape)?;
    shape.end()?;
    typed(&mut serde_json::Deserializer::from_slice(bytes))
}

/// Deserializes with the path of the field in any error.
pub fn typed<'de, T: Deserialize<'de>, D: Deserializer<'de, Error = serde_json::Error>>(
    source: D,
) -> Result<T, JsonError> {
    Ok(serde_path_to_error::deserialize(source)?)
}

#[derive(Clone, Copy)]
struct Bounds<'a> {
    depth: u32,
    /// How many more there may be.
    values: &'a Cell<u64>,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl Bounds<'_> {
    fn inside<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == DEPTH {
            Err(E::custom(format!("expected a depth of at most {DEPTH}, found more")))
        } else {
            Ok(Self { depth: self.depth + 1, ..self })
        }
    }
}

impl<'de> DeserializeSeed<'de> for Bounds<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.values.replace(self.values.get().saturating_sub(1)) == 0 {
            return Err(de::Error::custom(format!("expected at most {VALUES} values, found more")));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounds<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        match text.chars().count() {
            length if length > STRING_LENGTH => Err(E::custom(format!(
                "expected a string of at most {STRING_LENGTH} characters, found {length}"
            ))),
            _ => Ok(()),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let inside = self.inside()?;
        while items.next_element_seed(inside)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let inside = self.inside()?;
        let mut seen = HashSet::new();
        while let Some(Key(key)) = entries.next_key()? {
            self.visit_str(&key)?;
            if let Some(twice) = seen.replace(key) {
                return Err(de::Error::custom(format!(
                    "expected each key once, found a duplicate `{twice}`"
                )));
            }
            entries.next_value_seed(inside)?;
        }
        Ok(())
    }
}
