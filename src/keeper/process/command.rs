//! Turns a [`Spec`] into a running process.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use journal::{OsText, Output};
use nix::sched::CpuSet;
use nix::unistd::Pid;
use rustix::fs::{Mode, OFlags};

use super::accounts::Schedule;
use super::output::Drain;
use super::stream::Stream;
use crate::files;
use crate::keeper::protocol::{Iteration, Job, Spec};
use crate::linux::page_cache;
use crate::linux::process::{ProgramNotFound, find_program};
use crate::linux::sys::{Launch, Launcher};

const ITERATION: [&str; 2] = ["RUNPROOF_ITERATION", "HYPERFINE_ITERATION"];
const PWD: &str = "PWD";
const PADDING: &str = "RUNPROOF_PADDING";

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("a command or variable holds a NUL byte")]
    Nul,
    #[error("the folder {0} does not exist")]
    NoFolder(OsText),
    #[error(transparent)]
    NoProgram(#[from] ProgramNotFound),
    #[error("CPU list: {0}")]
    Cpus(nix::Error),
    #[error("could not evict {0}: {1}")]
    Evict(OsText, io::Error),
    #[error("could not open {0}: {1}")]
    Open(OsText, rustix::io::Errno),
    #[error("could not make a pipe: {0}")]
    Pipe(io::Error),
    #[error("could not start a process: {0}")]
    Fork(io::Error),
}

fn c_string(bytes: impl Into<Vec<u8>>) -> Result<CString, StartError> {
    CString::new(bytes).map_err(|_| StartError::Nul)
}

fn assignment(name: &OsStr, value: &OsStr) -> Result<CString, StartError> {
    c_string([name.as_bytes(), b"=", value.as_bytes()].concat())
}

/// Our own environment, as `NAME=value` by name, less what an enclosing run set for its job.
pub fn inherited_environment() -> BTreeMap<OsString, CString> {
    let inherited =
        std::env::vars_os().filter(|(name, _)| ITERATION.iter().all(|own| name != own) && name != PADDING);
    inherited.filter_map(|(name, value)| Some((name.clone(), assignment(&name, &value).ok()?))).collect()
}

/// A spec, and the work of starting it that is the same for each of its jobs.
pub struct Prepared<'a> {
    pub spec: &'a Spec,
    resolved: Option<Resolved>,
}

struct Resolved {
    program: CString,
    argv: Vec<CString>,
    declared: Vec<CString>,
    sets_pwd: bool,
    folder: CString,
    cpus: Option<CpuSet>,
}

/// A job's leader. We hold its pipes open too, so that its exit wakes us once and not twice.
pub struct Running {
    pub leader: Pid,
    _stdio: [Option<OwnedFd>; 3],
}

impl<'a> Prepared<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Self { spec, resolved: None }
    }

    pub fn start(
        &mut self,
        job: &Job,
        launcher: &Launcher,
        inherited: &BTreeMap<OsString, CString>,
        drain: &mut Drain,
    ) -> Result<Running, StartError> {
        let spec = self.spec;
        let resolved = match &mut self.resolved {
            Some(resolved) => resolved,
            unresolved => unresolved.insert(resolve(spec)?),
        };
        let iteration = match job.iteration {
            Iteration::None => None,
            Iteration::Warmup(number) => Some(format!("warmup-{number}")),
            Iteration::Sample(number) => Some(number.to_string()),
        };
        let padding = job.padding.map(|length| format!("{PADDING}={}", "x".repeat(length.into())));
        let varying = iteration
            .iter()
            .flat_map(|value| ITERATION.map(|name| format!("{name}={value}")))
            .chain(padding)
            .map(c_string)
            .collect::<Result<Vec<_>, _>>()?;
        let is_declared = |name: &OsString| {
            spec.place.env.iter().any(|(declared, _)| declared.as_os_str() == name)
                || (resolved.sets_pwd && name == PWD)
        };
        let inherited = inherited
            .iter()
            .filter(|(name, _)| !is_declared(name) && !spec.place.scrubs(name.as_bytes()))
            .map(|(_, assignment)| assignment);
        let env: Vec<&CStr> =
            inherited.chain(&resolved.declared).chain(&varying).map(AsRef::as_ref).collect();

        let stdio = stdio(spec, drain)?;
        let launch = Launch {
            program: &resolved.program,
            argv: &resolved.argv.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
            env: &env,
            folder: &resolved.folder,
            stdio: stdio.each_ref().map(|stream| stream.as_ref().map(AsFd::as_fd)),
            cpus: resolved.cpus.as_ref(),
            note: spec.compared.then_some(Schedule::OWN),
        };
        let leader = launcher.launch(&launch).map_err(StartError::Fork)?;
        Ok(Running { leader, _stdio: stdio })
    }

    /// Drops the files that must be cold from the page cache.
    pub fn evict(&self) -> Result<(), StartError> {
        let evict = |path: &Path| -> io::Result<()> {
            for entry in walkdir::WalkDir::new(path) {
                let file = entry.map_err(files::cause)?.into_path();
                if file.is_file() {
                    page_cache::evict(&std::fs::File::open(file)?, None)?;
                }
            }
            Ok(())
        };
        let folder = self.spec.place.folder.as_path();
        self.spec.cold.iter().try_for_each(|path| {
            evict(&folder.join(path.as_path())).map_err(|error| StartError::Evict(path.clone(), error))
        })
    }

    /// Says why `execve` failed, in terms of what the user can fix.
    pub fn explain(&self, error: &io::Error) -> String {
        let hint = match error.raw_os_error() {
            Some(libc::ENOEXEC) => "; a script needs a first line such as #!/bin/sh",
            Some(libc::ENOENT) => "; its interpreter may be missing, or its #! line may end in CRLF",
            _ => "",
        };
        format!("could not execute {}: {error}{hint}", self.spec.argv[0])
    }
}

fn resolve(spec: &Spec) -> Result<Resolved, StartError> {
    let folder = &spec.place.folder;
    if !folder.as_path().is_dir() {
        return Err(StartError::NoFolder(folder.clone()));
    }
    let mut cpus = CpuSet::new();
    spec.limits.cpus.iter().try_for_each(|&cpu| cpus.set(cpu)).map_err(StartError::Cpus)?;
    let declared = spec.place.env.iter().map(|(name, value)| assignment(name.as_os_str(), value.as_os_str()));
    // Makefiles and many programs take this variable for their folder. A shell's own path to it is kept.
    let inherited_pwd = std::env::var_os(PWD).and_then(|path| std::fs::canonicalize(path).ok());
    let sets_pwd = inherited_pwd.as_deref() != Some(folder.as_path())
        && spec.place.env.iter().all(|(name, _)| name.0 != PWD.as_bytes());
    let declared = declared.chain(sets_pwd.then(|| assignment(PWD.as_ref(), folder.as_os_str())));
    Ok(Resolved {
        sets_pwd,
        program: c_string(OsText::from(find_program(&spec.argv[0], &spec.place)?).0)?,
        argv: spec.argv.iter().map(|word| c_string(word.0.clone())).collect::<Result<_, _>>()?,
        declared: declared.collect::<Result<_, _>>()?,
        folder: c_string(folder.0.clone())?,
        cpus: (!spec.limits.cpus.is_empty()).then_some(cpus),
    })
}

/// Opening a FIFO would otherwise wait for its other end, beyond the reach of every deadline.
fn open(path: &Path, flags: OFlags) -> Result<OwnedFd, StartError> {
    let file = rustix::fs::open(path, flags | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::from_raw_mode(0o666));
    let blocking = file.and_then(|file| rustix::fs::fcntl_setfl(&file, OFlags::empty()).map(|()| file));
    blocking.map_err(|error| StartError::Open(path.into(), error))
}

fn stdio(spec: &Spec, drain: &mut Drain) -> Result<[Option<OwnedFd>; 3], StartError> {
    let create = |path: &Path| open(path, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC);
    let mut pipe = |stream| drain.pipe(stream, spec.samples_waits).map_err(StartError::Pipe);
    // Our own stdin is /dev/null.
    let stdin = spec.input.as_ref().map(|path| open(path.as_path(), OFlags::RDONLY)).transpose()?;
    let stdout = match &spec.output {
        Output::Inherit => return Ok([stdin, None, None]),
        Output::Pipe => pipe(Stream::Stdout)?,
        Output::Null => create(Path::new("/dev/null"))?,
        Output::File(path) => create(path.as_path())?,
    };
    // One pipe keeps a build's or hook's two streams in their true order.
    let stderr =
        if spec.timed { pipe(Stream::Stderr)? } else { stdout.try_clone().map_err(StartError::Pipe)? };
    Ok([stdin, Some(stdout), Some(stderr)])
}
