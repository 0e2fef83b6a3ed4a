//! Calls git, in ways that leave the user's repository as it is.

mod ancestry;
pub mod bisect;
pub mod checkout;
mod edits;
mod log;
mod repository;
mod status;

pub use ancestry::Ancestry;
pub use log::remote_digest;
pub use repository::{GitError, LOCAL_VARIABLES, MIN_VERSION, Repository, output, path_from, version};
