//! Stdout, stderr and the progress bar.

use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use journal::Nanos;
use serde::Serialize;

use crate::engine::{Progress, Update, Updates};
use crate::words;

/// Drawing takes CPU time from the workload, so the bar is redrawn seldom, and less as time passes.
const REDRAW: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(1));
const STEPS: u64 = 1000;

/// A reader that has gone away, as `head` does, is no error: the store has everything.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error)
            if error.kind() == io::ErrorKind::BrokenPipe || error.raw_os_error() == Some(libc::EIO) =>
        {
            Ok(())
        }
        result => result.map_err(|error| io::Error::new(error.kind(), format!("stdout: {error}"))),
    }
}

pub fn print(text: &str) -> io::Result<()> {
    to_stdout(|stdout| stdout.write_all(text.as_bytes()))
}

pub fn print_json(document: &impl Serialize) -> io::Result<()> {
    to_stdout(|stdout| {
        serde_json::to_writer_pretty(&mut *stdout, document)?;
        writeln!(stdout)
    })
}

pub fn to_stderr(line: &str) {
    // With stderr gone, there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{line}");
}

/// Shows a run's updates from a thread of its own, so that a stalled terminal cannot hold it up.
pub struct Display(JoinHandle<()>);

impl Display {
    pub fn start(with_bar: bool) -> (Self, Updates) {
        let (sender, updates) = mpsc::sync_channel(64);
        let bar = if with_bar { ProgressBar::new(STEPS) } else { ProgressBar::hidden() };
        let updates_for_run = Updates { sender: Some(sender), with_progress: !bar.is_hidden() };
        (Self(thread::spawn(move || show(&updates, &bar))), updates_for_run)
    }

    /// Call it once every [`Updates`] is dropped.
    pub fn finish(self) {
        // A panic in there has been reported, and has cost the run nothing.
        let _ = self.0.join();
    }
}

fn show(updates: &Receiver<Update>, bar: &ProgressBar) {
    let template = ProgressStyle::with_template("{spinner:.cyan} {bar:24.cyan/dim} {wide_msg}");
    bar.set_style(template.expect("the template is fixed").progress_chars("━╸─"));
    let (began, mut latest, mut next_draw) = (Instant::now(), None, Instant::now() + REDRAW.0 / 2);
    loop {
        let wait = if latest.is_some() {
            next_draw.saturating_duration_since(Instant::now())
        } else {
            Duration::MAX
        };
        match updates.recv_timeout(wait) {
            Ok(Update::Notice(line)) => bar.suspend(|| to_stderr(&words::inert(&line))),
            Ok(Update::Progress(progress)) => latest = Some((progress, Instant::now())),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return bar.finish_and_clear(),
        }
        if let Some((progress, since)) = latest.as_ref().filter(|_| Instant::now() >= next_draw) {
            draw(bar, progress, since.elapsed().into());
            next_draw = Instant::now() + (began.elapsed() / 30).clamp(REDRAW.0, REDRAW.1);
        }
    }
}

fn draw(bar: &ProgressBar, progress: &Progress, since: Nanos) {
    let clock = |time: Nanos| {
        let seconds = (time.as_f64() / 1e9).ceil() as u64;
        if seconds < 3600 { format!("{}:{:02}", seconds / 60, seconds % 60) } else { words::time(time) }
    };
    let spent = progress.spent + since;
    let (position, time) = match progress.left.map(|left| left - since) {
        Some(left) => (spent.as_f64() / (spent + left).as_f64(), format!("{} left", clock(left))),
        None => (0.0, format!("{} so far", clock(since))),
    };
    bar.set_message(format!(
        "{} {}",
        console::style(time).for_stderr().dim(),
        words::inert(&progress.activity)
    ));
    bar.set_position((position * STEPS as f64) as u64);
}
