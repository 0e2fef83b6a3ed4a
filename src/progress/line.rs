//! Progress lines, and the files that hold the latest one.

use std::fmt;
use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use journal::Nanos;
use serde::{Deserialize, Serialize};

use crate::store::RunFolder;

/// The number is the schema's.
pub const PREFIX: &str = "RUNPROOF_PROGRESS/1 ";
pub const LONGEST: usize = 512;
pub const FILE_NAME: &str = "progress.log";
/// Names a further file that gets the latest line, for `watch --progress-file`.
pub const FILE_VARIABLE: &str = "RUNPROOF_PROGRESS_FILE";

/// What a line calls its phase.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    Build,
    Oracle,
    Initialize,
    Warmup,
    Prepare,
    Measure,
    Validate,
    Complete,
}

const STAGES: [(Stage, &str); 8] = [
    (Stage::Build, "build"),
    (Stage::Oracle, "oracle"),
    (Stage::Initialize, "initialize"),
    (Stage::Warmup, "warmup"),
    (Stage::Prepare, "prepare"),
    (Stage::Measure, "measure"),
    (Stage::Validate, "validate"),
    (Stage::Complete, "complete"),
];

impl Stage {
    pub fn name(self) -> &'static str {
        STAGES[self as usize].1
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub stage: Stage,
    pub repetition: u32,
    /// All three are zero while the total is unknown.
    pub completed: u32,
    pub total: u32,
    pub failed: u32,
    pub elapsed: Nanos,
}

impl Line {
    /// Reads one line without its end. Anything but the whole, exact form is `None`.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes.strip_suffix(b"\r").unwrap_or(bytes))
            .ok()
            .filter(|text| text.len() <= LONGEST)?;
        let mut fields = text.strip_prefix(PREFIX)?.split(' ');
        let mut field = |name: &str| fields.next()?.strip_prefix(name)?.strip_prefix('=');
        let is_digits = |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let count = |text: &str| Some(Some(text).filter(is_digits)?.parse::<i32>().ok()?.unsigned_abs());
        let phase = field("phase")?;
        let (stage, _) = *STAGES.iter().find(|(_, name)| *name == phase)?;
        let [repetition, completed, total, failed] =
            ["repetition", "completed", "total", "failed"].map(|name| count(field(name)?));
        let elapsed = field("elapsed")?;
        let (whole, fraction) = elapsed.split_once('.').unwrap_or((elapsed, "0"));
        let millis = format!("{:0<3.3}", Some(fraction).filter(is_digits)?).parse::<u64>().ok()?;
        let elapsed = Nanos::from_secs(count(whole)?.into()) + Nanos::from_millis(millis);
        let line = Self {
            stage,
            repetition: repetition?,
            completed: completed?,
            total: total?,
            failed: failed?,
            elapsed,
        };
        (fields.next().is_none() && line.failed <= line.completed && line.completed <= line.total)
            .then_some(line)
    }

    /// The line that a progress file holds. A link, or anything but a small regular file, is refused.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let file = match OpenOptions::new()
            .read(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(path)
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) if error.raw_os_error() == Some(libc::ELOOP) => {
                return Err(io::Error::other("it is a symlink"));
            }
            opened => opened?,
        };
        let mut bytes = Vec::new();
        if !file.metadata()?.is_file() || file.take(LONGEST as u64 + 3).read_to_end(&mut bytes)? > LONGEST + 2
        {
            return Err(io::Error::other("it is not a regular file of one progress line"));
        }
        Ok(Self::parse(bytes.strip_suffix(b"\n").unwrap_or(&bytes)))
    }

    /// Replaces a progress file atomically. It is not synced, which could disturb a timed window.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut new = path.as_os_str().to_owned();
        new.push(format!(".{}", std::process::id()));
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&new, format!("{self}\n")).and_then(|()| fs::rename(&new, path))
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { repetition, completed, total, failed, .. } = self;
        let millis = self.elapsed.0 / 1_000_000;
        write!(
            f,
            "{PREFIX}phase={} repetition={repetition} completed={completed} total={total} failed={failed}",
            self.stage.name()
        )?;
        write!(f, " elapsed={}.{:03}", millis / 1000, millis % 1000)
    }
}

/// The newest line of a run, whichever of its benchmarks it is from.
pub fn latest_in(run: &RunFolder) -> Option<Line> {
    let files = run.with_benchmark_folders().ok()?.into_iter().map(|folder| folder.join(FILE_NAME));
    let (_, newest) =
        files.filter_map(|file| Some((file.symlink_metadata().ok()?.modified().ok()?, file))).max()?;
    Line::read(&newest).ok()?
}
