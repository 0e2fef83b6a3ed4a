//! Turns the calls of a traced tree into a record of the paths that it used.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use journal::{OsText, Timestamp};
use nix::unistd::{Pid, getegid, geteuid};

use super::calls::{self, Call, PathArgument};
use super::digest;
use super::record::{Content, Record, Use};
use super::resolve::resolve;
use super::tracee::Tracee;
use crate::linux::process::script_of;
use crate::linux::sys::ptrace;

const MAX_PATHS: usize = 500_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Access {
    Probe,
    ProbeLink,
    Read,
    /// By the kernel or the dynamic loader, which use only the loaded parts of a program.
    Load,
    Interpret,
    List,
    /// Opened for writing, with its content kept.
    Update,
    Append,
    Truncate,
    Make,
    MakeTemporary,
    /// Its name is removed, or given to another file.
    Replace,
}

pub struct Observer {
    pub record: Record,
    /// Files in the checkout, and files that have changed since then, get a digest.
    checkout: Option<PathBuf>,
    since: Timestamp,
    /// The command's executable, the process that has executed it, and how many programs that has had since.
    program: Option<PathBuf>,
    executor: Option<(Pid, u32)>,
    seen: HashSet<(PathBuf, Access)>,
    /// The paths whose first content is gone, or that are the execution's own.
    replaced: HashSet<PathBuf>,
}

impl Observer {
    pub fn new(checkout: Option<PathBuf>, since: Timestamp, program: Option<PathBuf>) -> Self {
        Self {
            record: Record::default(),
            checkout,
            since,
            program: program.and_then(|path| path.canonicalize().ok()),
            executor: None,
            seen: HashSet::new(),
            replaced: HashSet::new(),
        }
    }

    pub fn escape(&mut self, what: &str) {
        self.record.escapes.insert(what.into());
    }

    fn exclude(&mut self, what: &str) {
        self.record.exclusive.insert(what.into());
    }

    /// The keeper has opened stdin before the tracing began.
    pub fn note_stdin(&mut self, tracee: Tracee) {
        self.touch(tracee, &tracee.proc("fd/0"), Access::Read);
    }

    pub fn on_call(&mut self, tracee: Tracee) {
        let outcome = ptrace::system_call(tracee.0).and_then(|call| {
            let known = calls::watched().find(|&(number, _)| u64::from(number) == call.number);
            match known {
                Some((_, kind)) if call.architecture == calls::ARCHITECTURE => {
                    self.interpret(tracee, kind, &call.arguments)?
                }
                _ if call.architecture != calls::ARCHITECTURE => {
                    self.escape("runs a program of another architecture")
                }
                // The command's own filter has asked for a tracer.
                _ => {}
            }
            Ok(())
        });
        self.note_error(outcome);
    }

    /// A bad pointer or descriptor fails the call itself, and a thread that is gone makes no call.
    fn note_error(&mut self, outcome: io::Result<()>) {
        if outcome.is_err_and(|error| {
            !matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ENOENT | libc::ESRCH))
        }) {
            self.escape("has a process whose memory cannot be read");
        }
    }

    fn interpret(&mut self, tracee: Tracee, call: Call, arguments: &[u64; 6]) -> io::Result<()> {
        let named = |observer: &mut Self, place: PathArgument, access| {
            tracee.path(arguments, place).map(|path| path.map(|path| observer.touch(tracee, &path, access)))
        };
        match call {
            Call::Open(place) => {
                let flags = arguments[place.path + 1] as u32;
                // The mark of `mkstemp` and its like, which choose a new name each time.
                let is_temporary =
                    flags & libc::O_EXCL as u32 != 0 && arguments[place.path + 2] & 0o777 == 0o600;
                named(self, place, if is_temporary { Access::MakeTemporary } else { opening(flags) })?;
            }
            Call::OpenHow(place) => {
                let how = tracee.bytes(arguments[place.path + 1], 4)?;
                named(self, place, opening(how.first_chunk().map_or(0, |&flags| u32::from_le_bytes(flags))))?;
            }
            Call::Probe(place) => drop(named(self, place, Access::Probe)?),
            Call::ProbeLink(place) => drop(named(self, place, Access::ProbeLink)?),
            Call::Make(place) => {
                let is_private_folder = arguments[place.path + 1] == 0o700;
                named(self, place, if is_private_folder { Access::MakeTemporary } else { Access::Make })?;
            }
            Call::Replace(place) => drop(named(self, place, Access::Replace)?),
            Call::Execute(place) => {
                if let Some(path) = tracee.path(arguments, place)? {
                    self.touch(tracee, &path, Access::Load);
                    self.record.needs_no_tracer |= changes_identity(&path);
                    if self.executor.is_none() && self.program == Some(resolve(&path, true, tracee.0).path) {
                        self.executor = Some((tracee.0, 0));
                    }
                }
            }
            Call::Rename(from, to, is_move) => {
                named(self, from, Access::Read)?;
                // What is in a folder would go unseen under its new name.
                let is_foreign_folder =
                    |path: PathBuf| path.is_dir() && !self.is_own(&resolve(&path, false, tracee.0).path);
                if tracee.path(arguments, from)?.is_some_and(is_foreign_folder) {
                    self.escape("moves a folder");
                }
                if is_move {
                    named(self, from, Access::Replace)?;
                }
                named(self, to, if is_move { Access::Replace } else { Access::Make })?;
            }
            Call::List => self.touch(tracee, &tracee.descriptor(arguments[0])?, Access::List),
            Call::Map if arguments[3] & libc::MAP_ANONYMOUS as u64 == 0 => {
                self.touch(tracee, &tracee.descriptor(arguments[4])?, Access::Load);
            }
            // A datagram needs no connection.
            Call::Socket
                if is_network(arguments[0] as u16) && arguments[1] & 0xf != libc::SOCK_STREAM as u64 =>
            {
                self.escape(calls::SOCKET);
            }
            Call::Connect => {
                self.on_connect(tracee, &tracee.bytes(arguments[1], (arguments[2] as usize).min(128))?)
            }
            Call::Trace => self.record.needs_no_tracer = true,
            Call::Escape(what) => self.escape(what),
            Call::Exclusive(what) => self.exclude(what),
            Call::Control if is_locking(arguments[1] as i32) => self.exclude(calls::LOCK),
            Call::Map | Call::Socket | Call::Control => {}
        }
        Ok(())
    }

    /// The C library looks for the sockets of daemons that are seldom there, and such a search reaches nobody.
    fn on_connect(&mut self, tracee: Tracee, address: &[u8]) {
        let Some((&family, rest)) = address.split_first_chunk() else { return };
        let family = u16::from_ne_bytes(family);
        let name = rest.split(|&byte| byte == 0).next().unwrap_or_default();
        let reaches_someone = name.is_empty() || tracee.proc("cwd").join(OsStr::from_bytes(name)).exists();
        if is_network(family) || (i32::from(family) == libc::AF_UNIX && reaches_someone) {
            self.escape(calls::SOCKET);
        }
    }

    /// The kernel has opened the program, a script's interpreter and the dynamic loader without any call.
    pub fn on_executed(&mut self, tracee: Tracee) {
        let mut note = || {
            for line in fs::read(tracee.proc("maps"))?.split(|&byte| byte == b'\n') {
                if let Some(start) = memchr::memchr(b'/', line) {
                    self.touch(tracee, Path::new(OsStr::from_bytes(&line[start..])), Access::Load);
                }
            }
            let words: Vec<OsText> = fs::read(tracee.proc("cmdline"))?
                .split(|&byte| byte == 0)
                .map(|word| OsText(word.into()))
                .collect();
            if let Some(script) = script_of(&words)
                .map(|script| tracee.proc("cwd").join(script.as_path()))
                .filter(|path| path.is_file())
            {
                self.touch(tracee, &script, Access::Interpret);
            }
            if let Some((_, programs)) = self.executor.as_mut().filter(|(pid, _)| *pid == tracee.0) {
                *programs += 1;
                if *programs > 1 {
                    self.record.final_program = Some(fs::read_link(tracee.proc("exe"))?.into());
                }
            }
            Ok(())
        };
        let outcome = note();
        self.note_error(outcome);
    }

    /// Whether the execution has made or emptied the path, or a folder above it.
    fn is_own(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.replaced.contains(above))
    }

    fn touch(&mut self, tracee: Tracee, named: &Path, access: Access) {
        if self.seen.len() >= MAX_PATHS {
            return self.escape("uses too many files to watch");
        }
        if !named.is_absolute() || !self.seen.insert((named.to_owned(), access)) {
            return;
        }
        let resolved = resolve(
            named,
            !matches!(access, Access::ProbeLink | Access::Make | Access::MakeTemporary | Access::Replace),
            tracee.0,
        );
        for link in &resolved.links {
            self.note(link, Access::Read);
        }
        self.note(&resolved.path, access);
        if access == Access::Read
            && let Some(source) = python_source(&resolved.path)
        {
            self.touch(tracee, &source, Access::Interpret);
        }
    }

    fn note(&mut self, path: &Path, access: Access) {
        if is_kernels(path) {
            return shared_by_kernel(path, access).into_iter().for_each(|what| self.exclude(what));
        }
        if self.is_own(path) {
            return;
        }
        let is_temporary = access == Access::MakeTemporary;
        let access = if is_temporary { Access::Make } else { access };
        let used = self.record.paths.entry(path.into()).or_insert_with(|| Use::of(Content::at(path)));
        let is_write = match access {
            Access::Make => used.content == Content::Missing,
            _ => matches!(access, Access::Update | Access::Append | Access::Truncate | Access::Replace),
        };
        let is_read = matches!(access, Access::Read | Access::Load | Access::Interpret | Access::Update);
        let checkout = self.checkout.as_deref().filter(|checkout| path.starts_with(checkout));
        // Outside the checkouts, the first side makes a folder that the second then finds.
        used.is_consulted |= if access == Access::Make { checkout.is_some() } else { is_read || !is_write };
        let was_written = used.is_written;
        used.is_written |= is_write;
        used.is_temporary |= is_temporary && is_write;
        match &mut used.content {
            Content::Missing if is_write => {
                self.replaced.insert(path.to_owned());
            }
            Content::File(_) | Content::Link { .. }
                if matches!(access, Access::Truncate | Access::Replace) =>
            {
                self.replaced.insert(path.to_owned());
            }
            Content::Folder(listing) if access == Access::List => {
                used.is_read = true;
                *listing = listing.or_else(|| digest::of_listing(path).ok());
            }
            Content::Link { .. } => used.is_read = true,
            Content::Channel if is_read || is_write => self.escape("uses a FIFO"),
            Content::File(file) if is_read => {
                used.is_read = true;
                used.is_run |= matches!(access, Access::Load | Access::Interpret);
                // A program that is also opened may be wanted for any part, such as an archive at its end.
                let as_program = access == Access::Load || is_library(path);
                let is_wanted = checkout.is_some() || file.changed >= self.since;
                if is_wanted
                    && (file.digest.is_none() || (file.is_digest_of_program && !as_program && !was_written))
                {
                    file.digest = digest::of_file(path, checkout, as_program).ok();
                    file.is_digest_of_program = as_program;
                }
            }
            _ => {}
        }
    }
}

fn opening(flags: u32) -> Access {
    let has = |flag: i32| flags.cast_signed() & flag == flag;
    let is_read_only = flags.cast_signed() & libc::O_ACCMODE == libc::O_RDONLY;
    if has(libc::O_PATH) || has(libc::O_DIRECTORY) {
        Access::Probe
    } else if has(libc::O_TRUNC) {
        Access::Truncate
    } else if is_read_only && !has(libc::O_CREAT) {
        Access::Read
    } else if has(libc::O_WRONLY) && has(libc::O_APPEND) {
        Access::Append
    } else {
        Access::Update
    }
}

fn changes_identity(program: &Path) -> bool {
    program.metadata().is_ok_and(|file| {
        (file.mode() & libc::S_ISUID != 0 && file.uid() != geteuid().as_raw())
            || (file.mode() & libc::S_ISGID != 0 && file.gid() != getegid().as_raw())
    })
}

fn is_locking(command: i32) -> bool {
    [libc::F_SETLK, libc::F_SETLKW, libc::F_OFD_SETLK, libc::F_OFD_SETLKW, libc::F_SETLEASE]
        .contains(&command)
}

/// How an access beneath `/proc`, `/sys` or `/dev` could meet another execution.
fn shared_by_kernel(path: &Path, access: Access) -> Option<&'static str> {
    const HARMLESS: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
    match access {
        Access::Probe | Access::ProbeLink => None,
        Access::List if path == Path::new("/proc") => Some("looks at other processes"),
        _ if path.starts_with("/dev") => (Content::at(path) == Content::Device
            && !HARMLESS.iter().any(|name| path == Path::new(name)))
        .then_some("uses a device"),
        Access::Update | Access::Append | Access::Truncate
            if !path.starts_with("/proc") || path.starts_with("/proc/sys") =>
        {
            Some("changes a setting of the kernel")
        }
        _ => None,
    }
}

fn is_network(family: u16) -> bool {
    ![libc::AF_UNSPEC, libc::AF_UNIX, libc::AF_NETLINK].contains(&i32::from(family))
}

fn is_library(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        name.as_bytes().split(|&byte| byte == b'.').skip(1).any(|part| part == b"so" || part == b"node")
    })
}

/// These are the same for both sides, or differ from one moment to the next.
fn is_kernels(path: &Path) -> bool {
    ["/proc", "/sys", "/dev"].iter().any(|top| path.starts_with(top)) && !path.starts_with("/dev/shm")
}

/// Python reads only the bytecode of a source that has not changed.
fn python_source(bytecode: &Path) -> Option<PathBuf> {
    let cache = bytecode.parent().filter(|folder| folder.ends_with("__pycache__"))?;
    let (module, _) = bytecode.file_name()?.to_str()?.split_once('.')?;
    Some(cache.with_file_name(format!("{module}.py"))).filter(|source| source.is_file())
}
