//! Where the kept builds lie.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use super::lock;
use super::root::{Store, names_in, private_folder};
use crate::files::{FileError, at};

const PREFIX: &str = "checkout-";

impl Store {
    fn builds_folder(&self) -> PathBuf {
        self.root().join("builds")
    }

    pub fn lock_builds(&self) -> Result<File, FileError> {
        private_folder(&self.builds_folder())?;
        lock::wait_for(&self.builds_folder().join("lock"))
    }

    pub fn builds(&self) -> Result<Vec<PathBuf>, FileError> {
        let names = names_in(&self.builds_folder())?.into_iter().filter(|name| name.starts_with(PREFIX));
        Ok(names.map(|name| self.builds_folder().join(name)).collect())
    }

    /// All have paths of one length, since a path's length can change a timing.
    pub fn new_build(&self) -> Result<PathBuf, FileError> {
        loop {
            let path = self.builds_folder().join(format!("{PREFIX}{:06x}", rand::random::<u32>() >> 8));
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.map_err(at(&path)).map(|()| path),
            }
        }
    }
}
