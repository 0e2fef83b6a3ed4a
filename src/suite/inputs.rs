//! The files that commands get on stdin.

use std::collections::BTreeSet;
use std::os::unix::fs::FileTypeExt;
use std::{fs, io};

use journal::{OsText, Plan};

use crate::files;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("the input {0}: {1}")]
    Unreadable(OsText, io::Error),
    #[error("the input {0} is a folder")]
    Folder(OsText),
}

/// The inputs that could be read only once. One that is missing is refused, unless a build or a hook
/// may yet make it.
pub fn streams(plan: &Plan) -> Result<BTreeSet<OsText>, InputError> {
    let may_be_made = plan.sides.iter().any(|side| side.build.is_some() || side.checkout.is_some())
        || plan.benchmarks.iter().any(|one| one.hooks.setup.is_some() || one.hooks.prepare.is_some());
    let mut streams = BTreeSet::new();
    for input in plan.benchmarks.iter().flat_map(|benchmark| &benchmark.input) {
        match fs::metadata(input.as_path()).map(|metadata| metadata.file_type()) {
            Err(_) if may_be_made => {}
            Err(error) => return Err(InputError::Unreadable(input.clone(), error)),
            Ok(kind) if kind.is_dir() => return Err(InputError::Folder(input.clone())),
            Ok(kind) => streams
                .extend((kind.is_fifo() || files::is_descriptor(input.as_path())).then(|| input.clone())),
        }
    }
    Ok(streams)
}
