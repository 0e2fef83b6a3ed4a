//! Calls git, in ways that leave the user's repository as it is.

pub mod bisect;
pub mod checkout;
mod repository;
mod status;

pub use repository::{GitError, LOCAL_VARIABLES, MIN_VERSION, Repository, output, path_from, version};
