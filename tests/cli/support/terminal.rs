//! A terminal of a chosen width.

use std::fs::File;
use std::io::{Read, Write};

use nix::pty::{Winsize, openpty};

use super::{Running, Sandbox};

/// Runs a script in a session whose terminal has this width and already holds `typed`. Returns the screen.
pub fn at_terminal(sandbox: &Sandbox, script: &str, columns: u16, typed: &str) -> String {
    let size = Winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    let pty = openpty(&size, None).unwrap();
    let mut master = File::from(pty.master);
    master.write_all(typed.as_bytes()).unwrap();
    let mut command = sandbox.program("setsid");
    let script = format!("exec >/dev/tty 2>&1; {script}");
    let running = Running::start(
        command.args(["--ctty", "--wait", "sh", "-c", &script]).env("TERM", "xterm").stdin(pty.slave),
    );
    drop(command);
    let mut screen = Vec::new();
    // The read ends in an error once the other side is closed.
    let _ = master.read_to_end(&mut screen);
    let screen = String::from_utf8_lossy(&screen).into_owned();
    assert_eq!(running.finish().code, 0, "{screen}");
    screen
}
