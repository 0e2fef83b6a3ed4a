//! From the profiles of two sides to the functions that account for their difference.
//!
//! A profiled execution is slowed, and meets its own noise, so only its shares are used. They are scaled to the times
//! that the comparison has measured.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use journal::{Blame, Explanation, Function, Nanos, Pair, Stack, Verdict};

use super::profile::Profile;
use super::symbols::NAMELESS;
use super::{node, python};

/// A function accounts for the change if it has this part of it. One with less than the second part is not named.
const MOST: f64 = 0.6;
const NOTABLE: f64 = 0.2;
/// In standard errors of the sampling.
const SIGNIFICANT: f64 = 3.5;
const MAX_FUNCTIONS: usize = 5;
/// Bounds that keep the stacks below 1 MB.
const MAX_STACKS: usize = 1500;
const MAX_DEPTH: usize = 48;
const MAX_NAMES: usize = 3000;

#[derive(Debug, PartialEq)]
pub struct Question {
    pub pair: Pair,
    pub metric: String,
    pub verdict: Verdict,
    /// The baseline's and the candidate's, in nanoseconds.
    pub times: [f64; 2],
    /// Their checkouts, if they have any.
    pub roots: [Option<PathBuf>; 2],
    /// The files in which the revisions differ.
    pub changed: Option<HashSet<PathBuf>>,
    /// For an inner benchmark, the name of the function that it probably is.
    pub focus: Option<String>,
}

/// Both sides' stacks, over one list of functions.
struct Joined {
    /// Without lines, which a change moves.
    functions: IndexSet<Function>,
    /// For each function, the candidate's time at each of its lines.
    lines: HashMap<(usize, u32), f64>,
    /// By stack and whether it waits: each side's time.
    stacks: HashMap<(Vec<usize>, bool), [f64; 2]>,
    samples: [f64; 2],
}

/// Code that is seldom the user's to change, whose time counts for its caller.
fn is_systems(function: &Function) -> bool {
    const MODULES: [&str; 9] =
        ["libc.", "libc-", "libm.", "libm-", "ld-", "libpthread", "libstdc++", "libgcc", "[vdso]"];
    const NAMES: [&str; 12] = [
        "core::",
        "std::",
        "alloc::",
        "hashbrown::",
        "__rust",
        "__rdl",
        "runtime.",
        "runtime/",
        "internal/",
        "syscall.",
        "sync.",
        "__gnu_cxx::",
    ];
    let name = function.name.trim_start_matches(['<', '&']);
    let file = function.file.as_deref().unwrap_or_default();
    let is_standard_library = match function.module.as_str() {
        python::MODULE => {
            file.starts_with("<frozen") || (file.contains("/lib/python3") && !file.contains("-packages/"))
        }
        node::MODULE => file.is_empty() || file.starts_with("node:"),
        _ => {
            file.starts_with("/rustc/")
                || file.starts_with("/usr/include/")
                || (Path::new(file).is_absolute() && file.contains("/go/src/"))
        }
    };
    is_standard_library
        || python::is_interpreter(&function.module)
        || MODULES.iter().any(|start| function.module.starts_with(start))
        || NAMES.iter().any(|start| name.starts_with(start))
}

fn join(question: &Question, profiles: [&Profile; 2]) -> Joined {
    let mut joined = Joined {
        functions: IndexSet::new(),
        lines: HashMap::new(),
        stacks: HashMap::new(),
        samples: [0.0; 2],
    };
    let is_focus = |function: &Function| {
        question
            .focus
            .as_deref()
            .is_some_and(|focus| function.name.split(['.', ':', '(']).any(|word| word == focus))
    };
    let has_focus = profiles.iter().all(|profile| profile.functions.iter().any(is_focus));
    let mut by_name: HashMap<(String, Option<String>), usize> = HashMap::new();
    // The candidate comes first, so that its module names stand.
    for (side, profile) in profiles.into_iter().enumerate().rev() {
        let mut shared = |function: &Function| {
            let within = |file: &String| {
                question.roots[side]
                    .as_ref()
                    .and_then(|root| Path::new(file).strip_prefix(root).ok())
                    .map(|file| file.to_string_lossy().into_owned())
            };
            let file = function
                .file
                .as_ref()
                .map(|file| within(file).unwrap_or_else(|| file.trim_start_matches("./").into()));
            // Two commands of `bench` may be copies of one program under different names.
            let key = (function.name.clone(), file.as_ref().filter(|_| question.changed.is_some()).cloned());
            *by_name.entry(key).or_insert_with(|| {
                joined.functions.insert_full(Function { file, line: None, ..function.clone() }).0
            })
        };
        let ids: Vec<usize> = profile.functions.iter().map(&mut shared).collect();
        let wanted: Vec<_> = profile
            .stacks
            .iter()
            .filter(|one| !has_focus || one.frames.iter().any(|&frame| is_focus(&profile.functions[frame])))
            .collect();
        let total: f64 = wanted.iter().map(|one| one.time).sum();
        joined.samples[side] =
            f64::from(profile.samples) * total / profile.stacks.iter().map(|one| one.time).sum::<f64>();
        for sampled in wanted {
            let time = sampled.time / total * question.times[side];
            let mut frames: Vec<usize> = sampled.frames.iter().map(|&frame| ids[frame]).collect();
            for (&frame, &id) in sampled.frames.iter().zip(&frames).filter(|_| side == 1) {
                profile.functions[frame]
                    .line
                    .iter()
                    .for_each(|&line| *joined.lines.entry((id, line)).or_default() += time);
            }
            frames.dedup();
            joined.stacks.entry((frames, sampled.is_waiting)).or_default()[side] += time;
        }
    }
    joined
}

/// What one function has of both sides' times.
#[derive(Clone, Copy, Default)]
struct Tally {
    times: [f64; 2],
    /// Of the change.
    waiting: f64,
    /// The sum of its depths, weighted by the time.
    depth: f64,
}

impl Tally {
    fn add(&mut self, times: [f64; 2], is_waiting: bool, depth: usize) {
        self.times = [self.times[0] + times[0], self.times[1] + times[1]];
        self.waiting += if is_waiting { times[1] - times[0] } else { 0.0 };
        self.depth += depth as f64 * (times[0] + times[1]);
    }

    fn change(&self) -> f64 {
        self.times[1] - self.times[0]
    }
}

impl Joined {
    /// Each function's time with all that it calls, and without the user's other functions. `whole` keeps its calls.
    fn tallies(&self, whole: Option<usize>) -> [HashMap<usize, Tally>; 2] {
        let is_own: Vec<bool> = self.functions.iter().map(|function| !is_systems(function)).collect();
        let mut inclusive: HashMap<usize, Tally> = HashMap::new();
        let mut own: HashMap<usize, Tally> = HashMap::new();
        for ((frames, is_waiting), &times) in &self.stacks {
            let mut seen = HashSet::new();
            for (depth, &id) in frames.iter().enumerate().filter(|(_, id)| is_own[**id] && seen.insert(**id))
            {
                inclusive.entry(id).or_default().add(times, *is_waiting, depth);
            }
            let charged = whole
                .filter(|id| frames.contains(id))
                .or_else(|| frames.iter().rfind(|&&id| is_own[id]).or(frames.last()).copied());
            charged.into_iter().for_each(|id| own.entry(id).or_default().add(times, *is_waiting, 0));
        }
        [inclusive, own]
    }

    fn blames(&self, question: &Question) -> Vec<Blame> {
        let whole = question.times[1] - question.times[0];
        let is_touched = |id: usize| {
            Some(question.changed.as_ref()?.contains(Path::new(self.functions[id].file.as_ref()?)))
        };
        let error = |tally: &Tally| {
            let variance = |side: usize| {
                (tally.times[side] * (question.times[side] - tally.times[side])).max(0.0) / self.samples[side]
            };
            (variance(0) + variance(1)).sqrt()
        };
        let has = |tally: &Tally, part: f64| {
            tally.change() / whole >= part && tally.change().abs() > SIGNIFICANT * error(tally)
        };
        // A function that has only grown as everything has is no cause, unless it is nearly all that there is.
        let stands_out = |tally: &Tally| {
            (tally.change() - whole * tally.times[0] / question.times[0]) / whole.signum()
                > SIGNIFICANT * error(tally)
        };
        let [inclusive, own] = self.tallies(None);
        let is_leaf = |id: &usize| own.get(id).is_some_and(|tally| has(tally, MOST));
        let mut chain: Vec<(usize, &Tally)> = inclusive
            .iter()
            .filter(|(id, tally)| has(tally, MOST) && (is_leaf(id) || stands_out(tally)))
            .map(|(&id, tally)| (id, tally))
            .collect();
        let depth = |tally: &Tally| tally.depth / (tally.times[0] + tally.times[1]);
        chain.sort_by(|one, other| {
            (is_leaf(&other.0), depth(other.1))
                .partial_cmp(&(is_leaf(&one.0), depth(one.1)))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        // The innermost that has most of the change, or the nearest caller that the diff touches.
        let culprit =
            chain.iter().find(|(id, _)| is_touched(*id) == Some(true)).or(chain.first()).map(|(id, _)| *id);
        let with_calls = culprit.filter(|id| !is_leaf(id));
        let [_, own] = self.tallies(with_calls);
        // The system's own code, with none of the user's above it, is mostly a start-up whose time varies by itself.
        let least = |id: usize| if is_systems(&self.functions[id]) { MOST } else { NOTABLE };
        let mut blamed: Vec<(usize, Tally)> = own
            .into_iter()
            .filter(|(id, tally)| Some(*id) == culprit || (has(tally, least(*id)) && stands_out(tally)))
            .collect();
        blamed.sort_by(|one, other| (other.1.change() / whole).total_cmp(&(one.1.change() / whole)));
        let blame = |(id, tally): (usize, Tally)| {
            let line = self
                .lines
                .iter()
                .filter(|((function, _), _)| *function == id)
                .max_by(|one, other| one.1.total_cmp(other.1));
            Blame {
                function: Function { line: line.map(|((_, line), _)| *line), ..self.functions[id].clone() },
                times: tally.times.map(|time| Nanos(time.round() as u64)),
                is_inclusive: with_calls == Some(id),
                is_waiting: tally.waiting / tally.change() > 0.5,
                is_touched: is_touched(id),
            }
        };
        blamed.into_iter().take(MAX_FUNCTIONS).map(blame).collect()
    }

    /// The largest stacks. The others are cut down until they join one of those, so that no time is lost.
    fn bounded(&self) -> (Vec<String>, Vec<Stack>) {
        let mut all: Vec<_> = self.stacks.iter().collect();
        all.sort_by(|one, other| {
            (other.1[0] + other.1[1]).total_cmp(&(one.1[0] + one.1[1])).then(one.0.cmp(other.0))
        });
        let mut names: IndexSet<&str> = IndexSet::from(["[other]", "[waiting]"]);
        let mut kept: IndexMap<Vec<u32>, [f64; 2]> = IndexMap::new();
        for ((frames, is_waiting), times) in all {
            let has_room = kept.len() < MAX_STACKS && names.len() < MAX_NAMES;
            let named = frames[frames.len().saturating_sub(MAX_DEPTH)..]
                .iter()
                .map(|&id| self.functions[id].name.as_str())
                .chain(is_waiting.then_some("[waiting]"));
            let mut stack: Vec<u32> = named
                .map_while(
                    |name| if has_room { Some(names.insert_full(name).0) } else { names.get_index_of(name) },
                )
                .map(|id| id as u32)
                .collect();
            while !has_room && !kept.contains_key(&stack) && stack.pop().is_some() {}
            let sum = kept.entry(if stack.is_empty() { vec![0] } else { stack }).or_default();
            *sum = [sum[0] + times[0], sum[1] + times[1]];
        }
        let stack = |(frames, times): (Vec<u32>, [f64; 2])| Stack {
            frames,
            times: times.map(|time| Nanos(time.round() as u64)),
        };
        (names.into_iter().map(Into::into).collect(), kept.into_iter().map(stack).collect())
    }
}

/// `Err` says why a side has no profile.
pub fn explain(question: &Question, profiles: [Result<Profile, String>; 2]) -> Explanation {
    let mut explanation = Explanation {
        pair: question.pair,
        metric: question.metric.clone(),
        functions: Vec::new(),
        note: None,
        names: Vec::new(),
        stacks: Vec::new(),
    };
    let usable = |profile: Result<Profile, String>| match profile? {
        Profile { problem: Some(problem), .. } => Err(problem),
        profile if profile.stacks.is_empty() => Err("it is too short to be sampled".into()),
        profile => Ok(profile),
    };
    let joined = match profiles.map(usable) {
        [Ok(before), Ok(after)] => join(question, [&before, &after]),
        [Err(why), _] | [_, Err(why)] => {
            return Explanation { note: Some(format!("it could not be profiled: {why}")), ..explanation };
        }
    };
    (explanation.names, explanation.stacks) = joined.bounded();
    if !matches!(question.verdict, Verdict::Slower | Verdict::Faster) {
        return Explanation {
            note: Some("no change was shown, so no function is blamed".into()),
            ..explanation
        };
    }
    explanation.functions = joined.blames(question);
    explanation.note = match explanation.functions.iter().find(|one| one.function.name.starts_with(NAMELESS))
    {
        Some(one) => Some(format!(
            "{} has no symbols; if it is yours, build it with -g and do not strip it",
            one.function.module
        )),
        None => explanation
            .functions
            .is_empty()
            .then(|| "the difference is spread out, or within the profile's noise".into()),
    };
    explanation
}
