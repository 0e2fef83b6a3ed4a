//! The files of a finished run: writing them, and holding them against its journal afterwards.

mod conclude;
mod lasting;
mod verify;

pub use conclude::conclude;
pub use verify::{Verified, verify};
