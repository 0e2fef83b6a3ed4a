//! `runproof completions` and `runproof man`

use crate::cli::exit::{CommandResult, Exit};
use crate::cli::terminal;
use clap::{Args, Command};

#[derive(Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub(super) fn run(self, mut command: Command) -> CommandResult {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "runproof", &mut script);
        terminal::to_stdout(|stdout| stdout.write_all(&script))?;
        Ok(Exit::Success)
    }
}

#[derive(Args)]
pub struct Man {
    /// Write a page for each command into this folder, instead of the first page to stdout
    #[arg(long, value_name = "DIR")]
    output_dir: Option<std::path::PathBuf>,
}

impl Man {
    pub(super) fn run(self, command: Command) -> CommandResult {
        let command = command.about(env!("CARGO_PKG_DESCRIPTION"));
        match self.output_dir {
            Some(folder) => {
                std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(command, &folder))?
            }
            None => terminal::to_stdout(|stdout| clap_mangen::Man::new(command).render(stdout))?,
        }
        Ok(Exit::Success)
    }
}
