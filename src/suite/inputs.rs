//! The files that commands get on stdin.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileTypeExt;

use journal::{OsText, Plan};

use crate::files;
use crate::store::RunFolder;

/// The inputs that could be read only once. One that is missing is refused, unless a build or a hook
/// may yet make it.
pub fn streams(plan: &Plan) -> Result<BTreeSet<OsText>, String> {
    let may_be_made = plan.sides.iter().any(|side| side.build.is_some() || side.checkout.is_some())
        || plan.benchmarks.iter().any(|one| one.hooks.setup.is_some() || one.hooks.prepare.is_some());
    let mut streams = BTreeSet::new();
    for input in plan.benchmarks.iter().flat_map(|benchmark| &benchmark.input) {
        match fs::metadata(input.as_path()).map(|metadata| metadata.file_type()) {
            Err(_) if may_be_made => {}
            Err(error) => return Err(format!("the input {input}: {error}")),
            Ok(kind) if kind.is_dir() => return Err(format!("the input {input} is a folder")),
            Ok(kind) => streams
                .extend((kind.is_fifo() || files::is_descriptor(input.as_path())).then(|| input.clone())),
        }
    }
    Ok(streams)
}

/// Saves each stream in the run's folder, so that every sample gets the same input.
pub fn keep(plan: &mut Plan, streams: &BTreeSet<OsText>, folder: &RunFolder) -> io::Result<()> {
    for (position, stream) in streams.iter().enumerate() {
        let kept = folder.path().join(if position == 0 {
            "input".into()
        } else {
            format!("input-{}", position + 1)
        });
        io::copy(&mut File::open(stream.as_path())?, &mut File::create(&kept)?)?;
        let inputs = plan.benchmarks.iter_mut().flat_map(|benchmark| &mut benchmark.input);
        inputs.filter(|input| *input == stream).for_each(|input| *input = kept.clone().into());
    }
    Ok(())
}
