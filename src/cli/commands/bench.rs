//! `runproof bench`

use std::ffi::OsString;
use std::path::Path;

use clap::Args;

use crate::cli::common::{Common, current_folder};
use crate::cli::exit::{Error, Exit};
use crate::cli::measure::Measurement;
use crate::cli::notifier::Notifier;
use crate::cli::presentation::Presentation;
use crate::report::RunKind;
use crate::suite::adhoc;
use crate::suite::tuning::Tuning;

pub const EXAMPLES: &str = "\
Time commands, and compare each with the first.

Examples:
  runproof bench 'gzip -1 -c data' 'gzip -9 -c data'
  runproof bench --warmup 3 --export-json times.json 'grep -R TODO src'
  runproof bench -P jobs 1 4 --prepare 'make clean' 'make -j {jobs}'";

const SHELLS: [&str; 14] = [
    "sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "csh", "tcsh", "nu", "pwsh", "elvish", "none",
    "default",
];

#[derive(Args)]
pub struct Bench {
    /// The commands to time, each in quotes
    #[arg(required = true, value_name = "CMD")]
    commands: Vec<OsString>,
    #[command(flatten)]
    flags: adhoc::Flags,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    presentation: Presentation,
}

/// Advice for a flag that only hyperfine 1 had, given before it could be misread.
pub fn outdated(arguments: &[OsString]) -> Option<String> {
    let arguments: Vec<&str> = arguments
        .iter()
        .map(|word| word.to_str().unwrap_or_default())
        .take_while(|word| *word != "--")
        .collect();
    // A shell with options alone would not be a command worth timing.
    let is_shell = |text: &str| {
        let mut words = text.trim_start_matches('=').split(' ');
        let name = Path::new(words.next().unwrap_or_default()).file_name().unwrap_or_default();
        SHELLS.iter().any(|shell| name == *shell) && words.all(|word| word.starts_with('-') && word != "-c")
    };
    let advice = |(position, word): (usize, &&str)| match word.split('=').next().unwrap_or_default() {
        "-u" | "--time-unit" => {
            Some(format!("{word} is from hyperfine 1; give the unit as in --metrics time_wall_clock:ms"))
        }
        "--sort" => {
            Some("--sort is from hyperfine 1; results are in the order given, so leave it out".into())
        }
        "--reference" | "--reference-name" => {
            Some(format!("{word} is from hyperfine 1; put the reference command first, and name it with -n"))
        }
        "--min-benchmarking-time" => {
            Some("--min-benchmarking-time is from hyperfine 1; write --min-runs or --budget".into())
        }
        _ => {
            let attached = word.strip_prefix("-S")?;
            let shell = if attached.is_empty() {
                // The only command to time may be a shell.
                if arguments.len() <= 3 {
                    return None;
                }
                arguments.get(position + 1)?
            } else {
                attached
            };
            is_shell(shell).then(|| {
                format!(
                    "-S took a shell only in hyperfine 1; write --shell '{}'",
                    shell.trim_start_matches('=')
                )
            })
        }
    };
    if arguments.contains(&"bench") { arguments.iter().enumerate().find_map(advice) } else { None }
}

impl Bench {
    pub(super) fn run(self, common: &Common) -> Exit {
        let commands: Vec<_> = self.commands.into_iter().map(Into::into).collect();
        Notifier::new(RunKind::Bench, self.tuning.on_failure.as_deref()).around(|notifier| {
            let folder = current_folder()?;
            Measurement { common, presentation: &self.presentation, notifier }.start(
                &folder,
                &self.tuning,
                |_, _| adhoc::plan(&commands, &self.flags, &self.tuning, &folder).map_err(Error::usage),
            )
        })
    }
}
