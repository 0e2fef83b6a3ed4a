//! What a history says first: how last night went, what is open, and what to do.

use std::collections::HashSet;

use indexmap::IndexSet;
use journal::{GateOutcome, Nanos, Timestamp};

use super::index::Whole;
use super::measured::Measured;
use super::nights;
use super::regressions::{self, Regression, Standing};
use super::selection::Selected;
use super::series::Series;
use super::summary::Head;
use super::timeline::History;
use crate::public_names::Named;
use crate::report::outcome::{NextStep, Outcome};
use crate::report::{Report, RunKind};
use crate::store::Store;
use crate::{engine, words};

const DAY: Nanos = Nanos::from_secs(86_400);
/// A night is overdue after two days, and after half as long again as the longest of this many recent pauses.
const RECENT_PAUSES: usize = 8;
const MAX_NAMED: usize = 3;

/// One run with `--check-history`, or the shards of one.
pub struct Night<'a> {
    /// The worst first.
    pub runs: Vec<&'a Whole>,
    /// The shards that have no run.
    absent: Vec<u32>,
}

pub struct Overview<'a> {
    /// Oldest first, as are `runs`.
    pub nights: Vec<Night<'a>>,
    pub runs: Vec<&'a Whole>,
    /// Newest first.
    pub regressions: Vec<Regression<'a>>,
    /// What could not be read.
    pub damaged: &'a [String],
    pub headline: Headline,
}

pub struct Headline {
    /// Last night's. `None` if there was no night, or if the last one passed too long ago to vouch for today.
    pub outcome: Option<Outcome>,
    pub reason: String,
    pub next: Vec<NextStep>,
    /// Whether even a pass is no all-clear.
    pub has_warning: bool,
}

/// The first release did not record which of its pruned runs were nights.
pub fn is_night(head: &Head) -> bool {
    head.is_night.unwrap_or(head.kind == RunKind::Run)
}

impl<'a> Night<'a> {
    /// The run that decides its outcome.
    pub fn head(&self) -> &'a Head {
        &self.runs[0].0
    }

    fn measured(&self) -> impl Iterator<Item = &'a Measured> {
        self.runs.iter().flat_map(|(_, measured)| measured).filter(|one| !one.is_build())
    }

    /// What keeps it from being a whole night, though no run of it has failed.
    fn gap(&self) -> Option<String> {
        let is_running = self.runs.iter().any(|(head, _)| head.outcome() == Outcome::Running);
        match &self.absent[..] {
            _ if is_running || self.head().outcome() >= Outcome::Failed => None,
            [] => self.measured().next().is_none().then(|| "nothing was measured".into()),
            [shard] => Some(format!("shard {shard} is missing")),
            shards => Some(format!("shards {} are missing", words::list(shards, "and"))),
        }
    }

    pub fn outcome(&self) -> Outcome {
        if self.gap().is_some() { Outcome::Failed } else { self.head().outcome() }
    }

    /// From the summaries alone.
    pub fn reason(&self) -> String {
        let with = |outcome: GateOutcome| {
            let has_it = |one: &&Measured| one.night.as_ref().is_some_and(|night| night.outcome == outcome);
            let titles: IndexSet<&str> = self.measured().filter(has_it).map(|one| &*one.title).collect();
            match titles.len() {
                0 => None,
                1..=MAX_NAMED => Some(words::list(titles.iter().map(|title| words::clip(title, 60)), "and")),
                count => Some(words::count(count, "benchmark")),
            }
        };
        let is_baseline = |one: &Measured| one.against.is_some() && one.against == self.head().commit;
        let own = match self.outcome() {
            Outcome::Regressed => with(GateOutcome::Regressed).map(|names| format!("{names} got worse")),
            Outcome::Undecided => with(GateOutcome::Undecided).map(|names| format!("no verdict on {names}")),
            Outcome::Passed if self.measured().all(is_baseline) => Some("this commit is the baseline".into()),
            Outcome::Passed => Some("the gate found no regression".into()),
            _ => self.gap(),
        };
        own.unwrap_or(self.outcome().meaning().into())
    }
}

/// In the order of the store.
fn nights<'a>(runs: &[&'a Whole]) -> Vec<Night<'a>> {
    let of_nights = || runs.iter().copied().filter(|(head, _)| is_night(head));
    let whole = of_nights().filter(|(head, _)| head.shard.is_none());
    let joined = nights::nights(of_nights()).into_iter().map(|mut night| {
        night.runs.retain(|(head, _)| night.shards.values().any(|id| *id == head.run_id));
        night.runs.sort_by_key(|(head, _)| std::cmp::Reverse(head.outcome()));
        night.missing.retain(|shard| !night.shards.contains_key(shard));
        Night { runs: night.runs, absent: night.missing }
    });
    let mut all: Vec<Night> =
        whole.map(|run| Night { runs: vec![run], absent: Vec::new() }).chain(joined).collect();
    let now = Timestamp::now();
    all.sort_by_key(|night| night.runs.iter().map(|(head, _)| head.place(now)).max());
    all
}

impl<'a> Overview<'a> {
    pub fn new(store: &Store, history: &'a History, selected: &Selected, series: &'a [Series<'a>]) -> Self {
        let entries = selected.timelines.iter().flat_map(|timeline| &timeline.entries);
        let shown: HashSet<&String> = entries.map(|entry| &entry.run.run_id).collect();
        let runs: Vec<_> = history.runs.iter().filter(|(head, _)| shown.contains(&head.run_id)).collect();
        let mut overview = Self {
            nights: nights(&runs),
            runs,
            regressions: regressions::all(series),
            damaged: &history.damaged,
            headline: Headline::new(None, String::new(), Vec::new()),
        };
        overview.headline = overview.headline(store, history);
        overview
    }

    pub fn open(&self) -> impl Iterator<Item = &Regression<'a>> {
        self.regressions.iter().filter(|one| one.standing() == Standing::Open)
    }

    /// Where several suites have run within a day of the newest night, the worst of their last nights.
    pub fn last_night(&self) -> Option<&Night<'a>> {
        let newest = self.nights.last()?.head().started_ns;
        let mut suites = HashSet::new();
        let latest = self.nights.iter().rev().filter(|night| {
            let head = night.head();
            let file = head.lineage.as_ref().map(|own| (&own.root, &own.subfolder, &own.suite));
            head.started_ns.0 + DAY >= newest.0 && suites.insert(file.ok_or(&head.name))
        });
        latest.min_by_key(|night| std::cmp::Reverse(night.outcome()))
    }

    /// When the next night should have begun at the latest.
    pub fn due(&self) -> Option<Timestamp> {
        let starts: Vec<Nanos> = self.nights.iter().rev().map(|night| night.head().started_ns.0).collect();
        let pauses = starts.windows(2).take(RECENT_PAUSES).map(|two| two[0].0.saturating_sub(two[1].0));
        let allowed = pauses.map(|pause| pause + pause / 2).fold(2 * DAY.0, u64::max);
        Some(Timestamp(Nanos(starts.first()?.0.saturating_add(allowed))))
    }

    fn headline(&self, store: &Store, history: &History) -> Headline {
        let since = self.nights.last().map(|night| night.head().started_ns);
        let Some(night) = self.last_night() else { return self.without_nights() };
        let mut headline = self.of_night(night, store);
        headline.has_warning = self.open().next().is_some();
        let is_newer =
            |id: &&String| Store::time_of(id).is_some_and(|time| Some(time) >= since.map(whole_second));
        if let Some(id) = history.damaged_runs.iter().rfind(is_newer) {
            let before = if night.outcome() == Outcome::Passed {
                String::new()
            } else {
                format!("; before it, {}", headline.reason)
            };
            headline.reason = format!("run {id} is damaged, and may have been last night{before}");
            headline.outcome = Some(night.outcome().max(Outcome::Failed));
            headline
                .next
                .insert(0, NextStep::new("see what is wrong with it", format!("runproof inspect {id}")));
            return headline;
        }
        // It is of a commit that is no ancestor of the one that is shown.
        let newest = history.runs.iter().map(|(head, _)| head).rfind(|head| is_night(head));
        if let Some(head) =
            newest.filter(|head| Some(head.started_ns) > since && head.outcome() != Outcome::Passed)
        {
            headline.has_warning = true;
            headline.reason = format!(
                "{}; a newer night, of another branch, is {}",
                headline.reason,
                head.outcome().name()
            );
            headline.next.push(NextStep::new("see that night", format!("runproof inspect {}", head.run_id)));
        }
        if self.due().is_some_and(|due| due < Timestamp::now()) {
            let day = words::timestamp(since.unwrap_or_default()).strftime("%F").to_string();
            if night.outcome() == Outcome::Passed {
                headline.outcome = None;
                headline.reason = format!("no night has run since {day}");
            } else {
                headline.reason = format!("{}; no night has run since {day}", headline.reason);
            }
            headline
                .next
                .push(NextStep::new("check the schedule, and run a night", "runproof run --check-history"));
        }
        headline
    }

    fn of_night(&self, night: &Night, store: &Store) -> Headline {
        let (outcome, id) = (night.outcome(), &night.head().run_id);
        let open = self.open().count();
        // A run that was pruned has only its summary.
        let is_explained = outcome == Outcome::Passed || night.gap().is_some();
        let view = (!is_explained).then(|| engine::view(&store.run(id)).ok()).flatten();
        let report = view.as_ref().map(|view| Report::new(&view.state, view.supervised));
        let limit =
            report.as_ref().and_then(|report| Some(report.gate.as_ref()?.broken_limits().next()?.sentence()));
        let (reason, inspect) = (night.reason(), Vec::from_iter(outcome.next_step(id)));
        let (reason, next) = match (outcome, limit, report) {
            (Outcome::Passed, ..) if open == 0 => (reason + ", and nothing is open", Vec::new()),
            (Outcome::Passed, ..) => {
                (format!("the gate held, with {} still open", words::count(open, "regression")), Vec::new())
            }
            (Outcome::Regressed, Some(limit), _) => (limit, inspect),
            // Each open regression comes with its own commands.
            (Outcome::Regressed, ..) if open > 0 => (reason, Vec::new()),
            (Outcome::Regressed, ..) if self.is_accepted(night) => {
                (reason + ", which has since been accepted", Vec::new())
            }
            (.., Some(report)) => (report.reason().into(), report.next),
            _ if !night.absent.is_empty() && night.gap().is_some() => (
                reason,
                vec![NextStep::new("once the missing runs are there, join them", "runproof import PATH")],
            ),
            _ => (reason, inspect),
        };
        Headline::new(Some(outcome), reason, next)
    }

    /// Whether an accepted regression is among those of the benchmarks that regressed in it.
    fn is_accepted(&self, night: &Night) -> bool {
        let accepted = self.regressions.iter().filter(|one| matches!(one.standing(), Standing::Accepted(_)));
        let titles: HashSet<&str> =
            accepted.flat_map(|one| &one.losses).map(|loss| loss.series.label).collect();
        let mut alarmed = night
            .measured()
            .filter(|one| one.night.as_ref().is_some_and(|own| own.alarm.is_some()))
            .peekable();
        alarmed.peek().is_some() && alarmed.all(|one| titles.contains(&*one.title))
    }

    fn without_nights(&self) -> Headline {
        let start =
            NextStep::new("gate each night against the last accepted commit", "runproof run --check-history");
        let latest = self.runs.last().map(|(head, _)| head);
        let (reason, first) = match latest.map(|head| (head.outcome(), head)) {
            None => ("there is no run to show".into(), None),
            Some((Outcome::Passed, _)) => ("no night has run yet".into(), None),
            Some((outcome, head)) => (
                format!(
                    "no night has run yet, and the latest run's outcome is {}",
                    outcome.title().to_lowercase()
                ),
                outcome.next_step(&head.run_id),
            ),
        };
        Headline::new(None, reason, first.into_iter().chain([start]).collect())
    }
}

/// A run's id has no finer time.
fn whole_second(time: Timestamp) -> Timestamp {
    Timestamp(Nanos::from_secs(time.0.0 / 1_000_000_000))
}

impl Headline {
    fn new(outcome: Option<Outcome>, reason: String, next: Vec<NextStep>) -> Self {
        Self { outcome, reason, next, has_warning: false }
    }

    /// The outcome whose colour it has. `None` asks for attention.
    pub fn colour(&self) -> Option<Outcome> {
        self.outcome.filter(|&outcome| outcome != Outcome::Passed || !self.has_warning)
    }

    /// The word that stands first.
    pub fn word(&self) -> String {
        self.outcome.map_or("Not checked".into(), Outcome::title)
    }
}
