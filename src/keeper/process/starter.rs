//! Starts a service, and exits once it is ready. It is runproof executed again, as a job of the service's keeper,
//! which then adopts the service.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};

use journal::{Nanos, OsText, Service};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::linux::clock::Moment;
use crate::linux::{process, sockets};
use crate::words;

/// The first argument under which runproof is the starter.
const MARK: &str = "--as-starter";
/// The pause between two looks is a tenth of the time so far, within these bounds.
const PAUSE: (Nanos, Nanos) = (Nanos::from_millis(2), Nanos::from_millis(200));

#[derive(Serialize, Deserialize)]
struct Request {
    port: u16,
    ready: Vec<String>,
    timeout: Nanos,
}

/// How another keeper finds the service. The pid is that of the run's own PID namespace.
#[derive(Serialize, Deserialize)]
pub(super) struct Started {
    pub keeper: i32,
    /// The inode of the socket on which it listens, if that is on its port.
    pub socket: Option<u64>,
}

/// The command that starts `argv`. `file` gets a [`Started`], or else the reason why there is none.
pub fn command(file: &Path, service: &Service, port: u16, argv: Vec<OsText>) -> Vec<OsText> {
    let ready = service.ready.iter().flat_map(|ready| &ready.argv).map(ToString::to_string).collect();
    let request = serde_json::to_string(&Request { port, ready, timeout: service.ready_timeout });
    let own = [
        "/proc/self/exe".into(),
        MARK.into(),
        file.into(),
        request.expect("plain data can be encoded").into(),
    ];
    own.into_iter().chain(argv).collect()
}

/// Becomes the starter, if that is what we were started as.
pub fn take_over(arguments: &[OsString]) -> Option<ExitCode> {
    let [_, mark, file, request, program, rest @ ..] = arguments else { return None };
    let request: Request =
        serde_json::from_slice(request.as_encoded_bytes()).ok().filter(|_| mark == MARK)?;
    // The keeper signals the groups that its children lead.
    let service = Command::new(program).args(rest).process_group(0).spawn();
    let started = service
        .map_err(|error| format!("could not be started: {}: {error}", program.display()))
        .and_then(|service| await_ready(&request, service));
    let text = match &started {
        Ok(started) => serde_json::to_string(started).ok()?,
        Err(reason) => format!("its service {reason}"),
    };
    Some(if fs::write(file, text).is_ok() && started.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn await_ready(request: &Request, mut service: Child) -> Result<Started, String> {
    let keeper = Pid::parent();
    let began = Moment::now();
    let mut check: Option<Child> = None;
    loop {
        let exit = service.try_wait().ok().flatten();
        let mut tree = process::living_descendants(keeper);
        tree.retain(|&pid| pid != Pid::this());
        // One that exits with 0 may have left a daemon.
        if let Some(exit) = exit.filter(|exit| !exit.success() || tree.is_empty()) {
            return Err(format!("ended before it was ready ({exit})"));
        }
        let ports = sockets::listened_on_by(&tree);
        let socket = ports.iter().find(|(port, _)| *port == request.port).map(|&(_, inode)| inode);
        if if request.ready.is_empty() { socket.is_some() } else { has_passed(&request.ready, &mut check)? } {
            return Ok(Started { keeper: keeper.as_raw(), socket });
        }
        if began.elapsed() > request.timeout {
            let lack = match ports.first() {
                _ if !request.ready.is_empty() => "did not pass `ready`".into(),
                Some((other, _)) => {
                    format!("listens on port {other}, and not on {{port}}, {},", request.port)
                }
                None => format!("did not listen on {{port}}, {},", request.port),
            };
            return Err(format!("{lack} within its `ready_timeout` of {}", words::time(request.timeout)));
        }
        std::thread::sleep(began.elapsed().times(0.1).clamp(PAUSE.0, PAUSE.1).into());
    }
}

/// Keeps one check running until one has passed. What they print would bury the service's own log.
fn has_passed(argv: &[String], check: &mut Option<Child>) -> Result<bool, String> {
    match check.as_mut().map(Child::try_wait) {
        // That is the shell's code for a program that it cannot find.
        Some(Ok(Some(exit))) if exit.code() == Some(127) => {
            Err("has a `ready` whose program was not found".into())
        }
        Some(Ok(Some(exit))) => Ok(check.take().is_some() && exit.success()),
        Some(_) => Ok(false),
        None => {
            *check = Command::new(&argv[0])
                .args(&argv[1..])
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .ok();
            Ok(false)
        }
    }
}
