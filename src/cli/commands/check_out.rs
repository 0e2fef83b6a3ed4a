//! The hidden command that a keeper runs to make one side's private checkout, and to read its own suite.

use std::path::PathBuf;
use std::{fs, io};

use clap::Args;
use journal::format::named;
use journal::{Checkout, OwnSuite, Reuse, RunState, SideId, TaskResult};

use crate::builds::{self, Slot};
use crate::cli::exit::{CommandResult, Error, Exit};
use crate::cli::terminal;
use crate::engine::{self, Fault};
use crate::git::checkout;
use crate::own_code::python;
use crate::store::RunFolder;
use crate::suite::own;

#[derive(Args)]
pub struct CheckOut {
    side: usize,
    run: PathBuf,
}

impl CheckOut {
    pub(super) fn run(self) -> CommandResult {
        let folder = RunFolder::at(self.run);
        let state = journal::read(&folder.journal())?;
        let side = SideId(self.side);
        let wanted = state.plan.sides.get(self.side).and_then(|side| side.checkout.as_ref());
        let wanted = wanted.ok_or_else(|| Error::usage("that side has no checkout"))?;
        let result =
            if state.is_kept(side) { into_slot(&state, side, wanted)? } else { plain(make(&state, wanted)?) };
        for input in &wanted.inputs {
            let [original, copy] =
                [&wanted.repository, &wanted.path].map(|top| top.as_path().join(input.as_path()));
            // Beyond a link lie the user's own files.
            if copy.canonicalize().is_ok_and(|real| real == copy) {
                python::relocate(&original, &copy)?;
            }
        }
        fs::create_dir_all(folder.scratch())?;
        fs::write(folder.checked_out(side), named::encode(&result).map_err(io::Error::other)?)?;
        Ok(Exit::Success)
    }
}

fn make(state: &RunState, wanted: &Checkout) -> Result<Option<Box<OwnSuite>>, Fault> {
    checkout::make(wanted, &state.origin.own_folders())?;
    Ok(own::read(wanted, &state.plan).map(Box::new))
}

fn plain(suite: Option<Box<OwnSuite>>) -> TaskResult {
    suite.map_or(TaskResult::Passed, TaskResult::CheckedOut)
}

fn into_slot(state: &RunState, side: SideId, wanted: &Checkout) -> Result<TaskResult, Error> {
    let incoming = Slot::of_checkout(wanted.path.as_path()).incoming();
    let mut suite = make(state, &Checkout { path: incoming.as_path().into(), ..wanted.clone() })?;
    let mut own_build = suite.as_mut().and_then(|suite| suite.build.as_mut());
    own_build.iter_mut().for_each(|build| build.place.folder.rebase(&incoming, wanted.path.as_path()));
    let build = own_build.as_deref().or(state.plan.sides[side].build.as_ref());
    let build = build.ok_or_else(|| Error::usage("that side has no build"))?;
    let (reuse, why) = builds::restore(&state.origin, wanted, build, engine::is_base(state, side))?;
    match (reuse, why) {
        (Some(Reuse::Whole(_)), _) => terminal::to_stderr("runproof: using the kept build"),
        (Some(_), Some(why)) => {
            terminal::to_stderr(&format!("runproof: building on the last build, since {why}"))
        }
        (None, Some(why)) => terminal::to_stderr(&format!("runproof: building afresh, since {why}")),
        (_, None) => {}
    }
    Ok(if let Some(reuse) = reuse { TaskResult::Restored(suite, reuse) } else { plain(suite) })
}
