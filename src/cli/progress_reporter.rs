//! Tells of a run's progress: in each `progress.log`, and on stderr as a bar or as lines. It has a
//! thread of its own, so that neither a slow disk nor a stalled reader holds the run up.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use journal::{BenchmarkId, Mode, Nanos, Output, Plan};

use super::presentation::Style;
use super::terminal::{offer_to_stderr, to_stderr};
use crate::linux::clock::Moment;
use crate::progress::{FILE_NAME, FILE_VARIABLE, Line, Stage, Subject, TimeEstimate, Update, Updates};
use crate::words;

/// Drawing and writing take CPU time from the workload, so they are seldom, and more so as time passes.
const REFRESH: (Nanos, Nanos) = (Nanos::from_millis(200), Nanos::from_secs(1));
const STEPS: u64 = 1000;

pub struct ProgressReporter(JoinHandle<()>);

/// How stderr is told.
enum Display {
    Bar(Bar),
    /// The heartbeat, and with `true` a line for each build and for the start of measuring.
    Lines(bool),
    /// A workload or the logs have the terminal.
    Silent,
}

struct Tracked {
    subject: Subject,
    line: Line,
    at: Moment,
    /// Whether the workload printed it, and whether it is in the file yet.
    printed: bool,
    saved: bool,
    /// The phases that runproof has announced; blocks would otherwise repeat them at every round.
    announced: Vec<Stage>,
}

struct ReporterState {
    display: Display,
    subjects: HashMap<Option<BenchmarkId>, Tracked>,
    latest: Option<BenchmarkId>,
    estimate: Option<(TimeEstimate, Moment)>,
    mirror: Option<PathBuf>,
    heartbeat: (Nanos, Moment),
    began: Moment,
    has_milestones: bool,
    main_step: Option<MainStep>,
}

#[derive(Clone, PartialEq)]
enum MainStep {
    Building(String),
    Measuring,
}

impl ProgressReporter {
    pub fn start(plan: &Plan, is_logging: bool, style: Style) -> (Self, Updates) {
        let is_taken =
            is_logging || plan.benchmarks.iter().any(|benchmark| benchmark.output == Output::Inherit);
        let bar = match style {
            Style::Auto | Style::Nocolor => Bar::new(),
            Style::Full => {
                Some(Bar::on(ProgressDrawTarget::term_like_with_hz(Box::new(console::Term::stderr()), 20)))
            }
            Style::Basic | Style::Color | Style::None => None,
        };
        let display = match bar {
            Some(_) if is_taken => Display::Silent,
            Some(bar) => Display::Bar(bar),
            None if is_logging || style == Style::None => Display::Silent,
            None => Display::Lines(plan.mode != Mode::Bench || std::env::var_os("CI").is_some()),
        };
        let (sender, updates) = mpsc::sync_channel(1024);
        let for_run = Updates { sender: Some(sender), with_estimates: matches!(display, Display::Bar(_)) };
        let interval = plan.settings.heartbeat;
        let mirror = std::env::var_os(FILE_VARIABLE).map(Into::into);
        let state = ReporterState {
            display,
            subjects: HashMap::new(),
            latest: None,
            estimate: None,
            mirror,
            heartbeat: (interval, Moment::now() + interval),
            began: Moment::now(),
            has_milestones: false,
            main_step: None,
        };
        (Self(thread::spawn(move || state.tell(&updates))), for_run)
    }

    /// Call it once every [`Updates`] is dropped.
    pub fn finish(self) {
        // A panic in there has been reported, and has cost the run nothing.
        let _ = self.0.join();
    }
}

impl ReporterState {
    fn tell(mut self, updates: &Receiver<Update>) {
        let mut refresh_at = Moment::now() + REFRESH.0.times(0.5);
        loop {
            let is_stale =
                matches!(self.display, Display::Bar(_)) || self.subjects.values().any(|one| !one.saved);
            match updates.recv_timeout(
                if is_stale { refresh_at.min(self.heartbeat.1) } else { self.heartbeat.1 }.remaining(),
            ) {
                Ok(update) => self.take(update),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return self.save(),
            }
            if refresh_at.has_passed() {
                self.save();
                self.draw();
                refresh_at =
                    Moment::now() + self.began.elapsed().times(1.0 / 30.0).clamp(REFRESH.0, REFRESH.1);
            }
            if self.heartbeat.1.has_passed() {
                self.say();
            }
        }
    }

    fn take(&mut self, update: Update) {
        let mut has_begun = false;
        let (id, line, printed) = match update {
            Update::Notice(text) => return self.above_the_bar(&text),
            Update::Milestone(text) => {
                self.has_milestones = true;
                return match self.display {
                    Display::Bar(_) => self.above_the_bar(&text),
                    Display::Lines(_) => self.log(&text),
                    Display::Silent => {}
                };
            }
            Update::Estimate(estimate) => return self.estimate = Some((estimate, Moment::now())),
            Update::Printed(id, line) => (id, line, true),
            Update::Own(subject, line) => {
                let id = subject.id;
                has_begun = self.begins(&subject);
                let announced = self.subjects.remove(&id).map(|known| known.announced).unwrap_or_default();
                let at = Moment::now();
                self.subjects
                    .insert(id, Tracked { subject, line, at, printed: false, saved: false, announced });
                (id, line, false)
            }
        };
        let Some(tracked) = self.subjects.get_mut(&id) else { return };
        let is_news = if printed {
            !tracked.printed || tracked.line.stage != line.stage
        } else {
            !tracked.announced.contains(&line.stage)
        };
        tracked.announced.extend((is_news && !printed).then_some(line.stage));
        tracked.line = line;
        tracked.at = Moment::now();
        tracked.printed = printed;
        tracked.saved = false;
        let is_due = if tracked.subject.is_checked { is_news } else { has_begun };
        self.latest = id;
        // A workload's line may be the last thing that it does, so that one never waits.
        if printed {
            self.save();
        }
        if is_due && matches!(self.display, Display::Lines(true)) {
            self.say();
        }
    }

    /// Whether a side's build begins, or the measuring after it. A bisection tells of its own steps.
    fn begins(&mut self, next: &Subject) -> bool {
        let step =
            if next.id.is_some() { MainStep::Measuring } else { MainStep::Building(next.label.clone()) };
        next.is_main_step && !self.has_milestones && self.main_step.replace(step.clone()) != Some(step)
    }

    fn above_the_bar(&self, text: &str) {
        let say = || to_stderr(&words::inert(text));
        if let Display::Bar(bar) = &self.display { bar.0.suspend(say) } else { say() }
    }

    fn log(&self, text: &str) {
        offer_to_stderr(&format!("[{}] {text}", clock(self.began.elapsed() - Nanos::from_millis(999))));
    }

    fn save(&mut self) {
        let mut unsaved: Vec<&mut Tracked> = self.subjects.values_mut().filter(|one| !one.saved).collect();
        unsaved.sort_by_key(|one| one.at);
        for tracked in unsaved {
            tracked.saved = true;
            for file in [&tracked.subject.folder.join(FILE_NAME)].into_iter().chain(&self.mirror) {
                // A full disk stops the run by other means.
                let _ = tracked.line.write(file);
            }
        }
    }

    fn say(&mut self) {
        self.heartbeat.1 = Moment::now() + self.heartbeat.0;
        let (Display::Lines(_), Some(tracked)) = (&self.display, self.subjects.get(&self.latest)) else {
            return;
        };
        let Tracked { subject, line, at, .. } = tracked;
        if subject.is_checked {
            let label = if subject.id.is_some() { &subject.label } else { "build" };
            let line = Line { elapsed: line.elapsed + at.elapsed(), ..*line };
            offer_to_stderr(&format!("{}: {line}", words::clip(label, 200)));
        } else {
            let position =
                subject.position.map(|(own, all)| format!(" ({own} of {all})")).unwrap_or_default();
            self.log(&(activity(line, &words::clip(&subject.label, 200)) + &position));
        }
    }

    fn draw(&self) {
        let (Display::Bar(bar), Some((estimate, since))) = (&self.display, &self.estimate) else { return };
        // A hook may have borrowed the terminal for a prompt.
        if nix::unistd::tcgetpgrp(std::io::stderr())
            .is_ok_and(|foreground| foreground != nix::unistd::getpgrp())
        {
            return;
        }
        let spent = estimate.spent + since.elapsed();
        let left = estimate.left.map(|left| left - since.elapsed());
        match (self.subjects.get(&self.latest).filter(|tracked| tracked.printed), left) {
            // A workload knows how far it is; but many short samples are better told by their count.
            (Some(tracked), _) if since.elapsed() > REFRESH.1 || left.is_none() => {
                bar.show_line(&tracked.line, &tracked.subject.label)
            }
            (_, Some(left)) => bar.show(
                spent.as_f64() / (spent + left).as_f64(),
                &format!("{} left", clock(left)),
                &estimate.activity,
            ),
            (_, None) => bar.show(0.0, &format!("{} so far", clock(since.elapsed())), &estimate.activity),
        }
    }
}

/// Cleared when it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    /// `None` unless stderr is a terminal that can redraw a line.
    pub fn new() -> Option<Self> {
        Some(ProgressDrawTarget::stderr()).filter(|target| !target.is_hidden()).map(Self::on)
    }

    fn on(target: ProgressDrawTarget) -> Self {
        let template = ProgressStyle::with_template("{spinner:.cyan} {bar:24.cyan/dim} {wide_msg}")
            .expect("the template is fixed");
        let bar =
            ProgressBar::with_draw_target(Some(STEPS), target).with_style(template.progress_chars("━╸─"));
        Self(bar.with_finish(indicatif::ProgressFinish::AndClear))
    }

    fn show(&self, fraction: f64, time: &str, activity: &str) {
        self.0.set_message(format!("{} {}", console::style(time).for_stderr().dim(), words::inert(activity)));
        self.0.set_position((fraction * STEPS as f64) as u64);
    }

    pub fn show_line(&self, line: &Line, label: &str) {
        self.show(
            f64::from(line.completed) / f64::from(line.total.max(1)),
            &format!("{} so far", clock(line.elapsed)),
            &activity(line, label),
        );
    }
}

/// As in "measuring parse, 3 of 10 done".
fn activity(line: &Line, label: &str) -> String {
    let doing = match line.stage {
        Stage::Build => "building",
        Stage::Oracle => "computing the oracle of",
        Stage::Initialize => "setting up",
        Stage::Warmup => "warming up",
        Stage::Prepare => "preparing",
        Stage::Measure => "measuring",
        Stage::Validate => "validating",
        Stage::Complete => "finished",
    };
    let done = (line.completed > 0).then(|| format!(", {} of {} done", line.completed, line.total));
    let failed = (line.failed > 0).then(|| format!(", {} failed", line.failed));
    [format!("{doing} {label}").trim_end().into()].into_iter().chain(done).chain(failed).collect()
}

fn clock(time: Nanos) -> String {
    let seconds = (time.as_f64() / 1e9).ceil() as u64;
    if seconds < 3600 { format!("{}:{:02}", seconds / 60, seconds % 60) } else { words::time(time) }
}
