//! The hidden command that a keeper runs to make one side's private checkout, and to read its own suite.

use std::path::PathBuf;
use std::{fs, io};

use clap::Args;
use journal::SideId;
use journal::format::named;

use crate::cli::exit::{CommandResult, Error, Exit};
use crate::engine::Fault;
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
        let wanted = state.plan.sides.get(self.side).and_then(|side| side.checkout.as_ref());
        let wanted = wanted.ok_or_else(|| Error::usage("that side has no checkout"))?;
        checkout::make(wanted, &state.origin.own_folders()).map_err(Fault::from)?;
        for input in &wanted.inputs {
            let [original, copy] =
                [&wanted.repository, &wanted.path].map(|top| top.as_path().join(input.as_path()));
            // Beyond a link lie the user's own files.
            if copy.canonicalize().is_ok_and(|real| real == copy) {
                python::relocate(&original, &copy)?;
            }
        }
        if let Some(suite) = own::read(wanted, &state.plan) {
            fs::create_dir_all(folder.scratch())?;
            fs::write(folder.own_suite(SideId(self.side)), named::encode(&suite).map_err(io::Error::other)?)?;
        }
        Ok(Exit::Success)
    }
}
