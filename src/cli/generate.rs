//! `runproof completions` and `runproof man`

use clap::{Args, CommandFactory};

use super::exit::Exit;
use super::{Cli, Outcome, terminal};

#[derive(Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub(super) fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "runproof", &mut script);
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
    pub(super) fn run(self) -> Outcome {
        let command = Cli::command().about(env!("CARGO_PKG_DESCRIPTION")).long_about(super::EXAMPLES);
        match self.output_dir {
            Some(folder) => {
                std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(command, &folder))?
            }
            None => terminal::to_stdout(|stdout| clap_mangen::Man::new(command).render(stdout))?,
        }
        Ok(Exit::Success)
    }
}
