//! Plans commands that are given on the command line, with no suite.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clap::Args;
use journal::{
    Benchmark, BenchmarkId, Bytes, DuetRule, ExitCodes, Expect, Hooks, Leftovers, Limits, MetricRules, Mode,
    OsText, Output, Pair, Place, Plan, Side, SideId,
};

use super::assemble::{AssemblyError, Draft, assemble};
use super::expand::within;
use super::parameters::{ParameterError, ParameterFlags};
use super::shell::{self, Shell, ShellError};
use super::template::{self, Parameters, fill};
use super::tuning::{Tuning, TuningError};

/// A quick measurement should leave a small folder, however much its commands print.
const LOG_LIMIT: Bytes = Bytes(32 << 10);

/// How the commands are run. A flag that takes a list is given once for all, or once for each.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Commands")]
pub struct Flags {
    /// Run commands directly, even one that looks as if it needs a shell
    #[arg(short = 'N', conflicts_with_all = ["default_shell", "shell"])]
    pub no_shell: bool,
    /// Run commands through /bin/sh
    #[arg(short = 'S', conflicts_with = "shell")]
    pub default_shell: bool,
    /// Run commands through this shell, such as 'bash --norc'; or `default`, or `none`
    #[arg(long)]
    pub shell: Option<Shell>,
    /// Name a command in the results, at every value of a parameter
    #[arg(short = 'n', long, value_name = "NAME")]
    pub command_name: Vec<String>,
    /// Set variables, as in 'A=1 B="two words"'
    #[arg(long, value_name = "ASSIGNMENTS")]
    pub env: Vec<OsString>,
    /// Give each execution this file on stdin [default: null]
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Where output goes: pipe, null, inherit or a file [default: pipe]
    #[arg(long, value_name = "WHERE")]
    pub output: Vec<PathBuf>,
    /// The same as --output inherit
    #[arg(long, conflicts_with = "output")]
    pub show_output: bool,
    /// Accept any exit code, or those listed, as in -i=1,2
    #[arg(short, long, value_name = "CODES", num_args = 0..=1, require_equals = true, default_missing_value = "all-non-zero", value_parser = exit_codes)]
    pub ignore_failure: Option<ExitCodes>,

    /// Run this before a command's samples
    #[arg(short, long, value_name = "CMD", help_heading = "Hooks")]
    pub setup: Vec<OsString>,
    /// Run this before each execution
    #[arg(short, long, value_name = "CMD", help_heading = "Hooks")]
    pub prepare: Vec<OsString>,
    /// Run this after each execution
    #[arg(short = 'C', long, value_name = "CMD", help_heading = "Hooks")]
    pub conclude: Vec<OsString>,
    /// Run this after a command's samples
    #[arg(short, long, value_name = "CMD", help_heading = "Hooks")]
    pub cleanup: Vec<OsString>,
    #[command(flatten)]
    parameters: ParameterFlags,
}

#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    #[error("`{0}` is not an exit code")]
    NoExitCode(String),
    #[error("{flag} is given {given} times; give it once, or once for each command ({commands} here)")]
    Count { flag: &'static str, given: usize, commands: usize },
    #[error("there are {names} names for {}", crate::words::count(*commands, "command"))]
    Names { names: usize, commands: usize },
    #[error("--env has a quote that is never closed")]
    UnclosedEnv,
    #[error("--env: a word is not NAME=VALUE; quote a value that has spaces")]
    NoAssignment,
    #[error("--output {0} is not pipe, null or inherit; for a file, write ./{0}")]
    Output(String),
    #[error(transparent)]
    Shell(#[from] ShellError),
    #[error(transparent)]
    Parameter(#[from] ParameterError),
    #[error(transparent)]
    Assembly(#[from] AssemblyError),
    #[error(transparent)]
    Tuning(#[from] TuningError),
}

fn exit_codes(text: &str) -> Result<ExitCodes, FlagError> {
    if matches!(text, "all-non-zero" | "") {
        return Ok(ExitCodes::Any);
    }
    let code =
        |code: &str| code.trim().parse::<u8>().map(i32::from).map_err(|_| FlagError::NoExitCode(code.into()));
    Ok(ExitCodes::Only([Ok(0)].into_iter().chain(text.split(',').map(code)).collect::<Result<_, _>>()?))
}

/// Where a benchmark stands in the grid of commands by values, in which the command varies fastest.
#[derive(Clone, Copy)]
struct Cell {
    index: usize,
    commands: usize,
    count: usize,
}

impl Cell {
    /// The value of a flag that is given once, once for each command, or once for each benchmark.
    fn value<'a, T>(self, flag: &'static str, values: &'a [T]) -> Result<Option<&'a T>, FlagError> {
        match values.len() {
            0 => Ok(None),
            given if [1, self.commands, self.count].contains(&given) => Ok(values.get(self.index % given)),
            given => Err(FlagError::Count { flag, given, commands: self.commands }),
        }
    }

    /// A name stands for its command at every value, unless there are more names than commands.
    fn name(self, names: &[String]) -> Option<&String> {
        names.get(if names.len() > self.commands { self.index } else { self.index % self.commands })
    }
}

fn assignments(text: &OsString) -> Result<Vec<(OsText, OsText)>, FlagError> {
    let words = shlex::bytes::split(text.as_bytes()).ok_or(FlagError::UnclosedEnv)?;
    let assignment = |word: Vec<u8>| match word.iter().position(|&byte| byte == b'=') {
        Some(at @ 1..) => Ok((OsText(word[..at].into()), OsText(word[at + 1..].into()))),
        _ => Err(FlagError::NoAssignment),
    };
    let latest: indexmap::IndexMap<_, _> = words.into_iter().map(assignment).collect::<Result<_, _>>()?;
    Ok(latest.into_iter().collect())
}

impl Flags {
    fn shell(&self) -> Shell {
        match (self.no_shell, self.default_shell) {
            (true, _) => Shell::None,
            (_, true) => Shell::by_default(),
            _ => self.shell.clone().unwrap_or_default(),
        }
    }

    fn output(&self, named: Option<&PathBuf>, folder: &Path) -> Result<Output, FlagError> {
        Ok(match named.map(|path| (path.to_str(), path)) {
            None if self.show_output => Output::Inherit,
            None | Some((Some("pipe"), _)) => Output::Pipe,
            Some((Some("null"), _)) => Output::Null,
            Some((Some("inherit"), _)) => Output::Inherit,
            Some((Some(word), _)) if !word.contains(['/', '.']) => {
                return Err(FlagError::Output(word.into()));
            }
            Some((_, path)) => Output::File(within(folder, &path.as_path().into())),
        })
    }

    /// Values are put in as they are typed, so that one may stand for several arguments.
    fn draft(
        &self,
        typed: &OsText,
        parameters: &Parameters,
        cell: Cell,
        folder: &Path,
    ) -> Result<Draft, FlagError> {
        let shell = self.shell();
        let text = fill(&typed.0, parameters);
        let hook = |flag, values| {
            let given = cell.value::<OsString>(flag, values)?.filter(|text| !text.is_empty());
            Ok::<_, FlagError>(given.map(|text| shell.script(fill(text.as_bytes(), parameters))))
        };
        let name_template = cell.name(&self.command_name).cloned().unwrap_or_else(|| typed.to_string());
        let env = cell.value("--env", &self.env)?.map(assignments).transpose()?;
        let benchmark = Benchmark {
            name: template::fill_text(&name_template, parameters),
            title: template::title(&name_template, parameters),
            name_template,
            parameters: parameters.clone(),
            min_samples: None,
            max_samples: None,
            cold: Vec::new(),
            counters: Vec::new(),
            microbench: None,
            side: SideId(0),
            command: shell.command(text.clone(), shell::is_needed(&text.0))?,
            place: Place {
                env: env
                    .into_iter()
                    .flatten()
                    .map(|(name, value)| (name, fill(&value.0, parameters)))
                    .collect(),
                ..Place::at(folder)
            },
            input: self
                .input
                .as_deref()
                .filter(|path| *path != Path::new("null"))
                .map(|path| within(folder, &path.into())),
            output: self.output(cell.value("--output", &self.output)?, folder)?,
            hooks: Hooks {
                setup: hook("--setup", &self.setup)?,
                prepare: hook("--prepare", &self.prepare)?,
                conclude: hook("--conclude", &self.conclude)?,
                cleanup: hook("--cleanup", &self.cleanup)?,
            },
            warmups: 0,
            repetitions: None,
            limits: Limits::default(),
            leftovers: Leftovers::default(),
            expect: Expect {
                exit_codes: self.ignore_failure.clone().unwrap_or_default(),
                stdout: Vec::new(),
            },
            metrics: Vec::new(),
            gating: Vec::new(),
            worker: None,
            service: None,
            rules: MetricRules::default(),
        };
        Ok(Draft { benchmark, shell, is_worker: false })
    }
}

/// Each command is compared with the first, at the same values. A single command is compared across the values of
/// one parameter.
fn pairs(drafts: &[Draft], commands: usize, across: Option<&str>) -> Vec<Pair> {
    let mut firsts = std::collections::HashMap::new();
    let pair = |(index, draft): (usize, &Draft)| {
        let others = draft.benchmark.parameters.iter().filter(|(name, _)| Some(name.as_str()) != across);
        let baseline = match commands {
            1 => {
                *firsts.entry(others.map(|(_, value)| value.to_string()).collect::<Vec<_>>()).or_insert(index)
            }
            _ => index - index % commands,
        };
        (baseline != index).then_some(Pair { baseline: BenchmarkId(baseline), candidate: BenchmarkId(index) })
    };
    drafts.iter().enumerate().filter_map(pair).collect()
}

pub fn plan(commands: &[OsText], flags: &Flags, tuning: &Tuning, folder: &Path) -> Result<Plan, FlagError> {
    let combinations = flags.parameters.combinations(commands.len())?;
    let count = commands.len() * combinations.len();
    if flags.command_name.len() > count {
        return Err(FlagError::Names { names: flags.command_name.len(), commands: count });
    }
    let all = combinations.iter().flat_map(|parameters| commands.iter().map(move |text| (text, parameters)));
    let drafts = all.enumerate().map(|(index, (text, parameters))| {
        flags.draft(text, parameters, Cell { index, commands: commands.len(), count }, folder)
    });
    let mut drafts = drafts.collect::<Result<Vec<_>, _>>()?;
    number_namesakes(&mut drafts);
    drafts.iter_mut().for_each(|draft| tuning.apply(&mut draft.benchmark));
    let pairs = pairs(&drafts, commands.len(), flags.parameters.compared_across());
    let (benchmarks, groups) = assemble(drafts, &pairs, tuning)?;
    let mut settings = tuning.settings(false, LOG_LIMIT)?;
    // A scan is asked for its times, of which duets would leave few.
    if combinations.len() > 1 && settings.duets == DuetRule::IfSafe {
        settings.duets = DuetRule::Never;
    }
    Ok(Plan {
        mode: Mode::Bench,
        name: None,
        pinned: Vec::new(),
        sides: vec![Side::in_place(None)],
        benchmarks,
        groups,
        settings,
    })
}

/// A command may be compared with itself, to see how noisy the machine is.
fn number_namesakes(drafts: &mut [Draft]) {
    let mut seen = std::collections::HashMap::new();
    for Draft { benchmark, .. } in drafts {
        let count = seen.entry(benchmark.title.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            benchmark.title = format!("{} #{count}", benchmark.title);
        }
    }
}
