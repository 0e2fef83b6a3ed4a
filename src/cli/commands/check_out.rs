//! The hidden command that a keeper runs to make one side's private checkout.

use std::path::PathBuf;

use clap::Args;

use crate::cli::exit::{CommandResult, Error, Exit};
use crate::engine::Fault;
use crate::git::checkout;
use crate::store::RunFolder;

#[derive(Args)]
pub struct CheckOut {
    side: usize,
    run: PathBuf,
}

impl CheckOut {
    pub(super) fn run(self) -> CommandResult {
        let state = journal::read(&RunFolder::at(self.run).journal())?;
        let wanted = state.plan.sides.get(self.side).and_then(|side| side.checkout.as_ref());
        checkout::make(
            wanted.ok_or_else(|| Error::usage("that side has no checkout"))?,
            &state.origin.own_folders(),
        )
        .map_err(Fault::from)?;
        Ok(Exit::Success)
    }
}
