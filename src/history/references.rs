//! Finds each benchmark's accepted commit, and all else that earlier nights have to tell tonight.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use journal::{Basis, BenchmarkId, GateOutcome, KnownPass, Lineage, Plan, Reference, Source, Verdict};
use sha2::{Digest, Sha256};

use super::measured::{self, Measured};
use super::project::Project;
use super::timeline::{Entry, History, Relation, Timeline};
use crate::analysis::acceptance::NightResult;
use crate::git::{GitError, Repository};
use crate::report::RunKind;

pub struct Tonight<'a> {
    pub plan: &'a Plan,
    pub project: &'a Project,
    pub repository: &'a Repository,
    pub lineage: &'a Lineage,
    pub source: &'a Source,
    pub is_shallow: bool,
    /// The commit that `--against` names.
    pub against: Option<&'a str>,
}

/// How surely an earlier run lies on the way to tonight, the surest first. Only where the ancestors do not answer
/// are the others asked, since history may have been rewritten or cut off.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    Ancestor,
    SameBranch,
    UnknownBranch,
    OtherBranch,
}

/// One benchmark in one run.
#[derive(Clone, Copy)]
struct Record<'a> {
    /// Of the entry in the timeline.
    index: usize,
    entry: &'a Entry<'a>,
    measured: &'a Measured,
    kinship: Kinship,
}

/// A reference for each planned benchmark, and the commits of the nights that may stand in for an accepted one.
pub fn references(history: &History, tonight: &Tonight) -> Result<(Vec<Reference>, Vec<String>), GitError> {
    let Tonight { plan, project, lineage, source, .. } = tonight;
    let runs = history.of(project).filter(|((head, _), subfolder)| {
        // A run of the first release may have been imported at the top of the repository, above its suite.
        let is_above = head.lineage.is_none() && subfolder.as_os_str().is_empty();
        head.kind == RunKind::Run && (*subfolder == Path::new(&lineage.subfolder) || is_above)
    });
    let timeline =
        Timeline::new(history, runs, Some(project), Some((&source.commit, lineage.branch.as_deref())))?;
    let past = Past::new(&timeline, tonight);
    let found: Vec<_> = plan.benchmark_ids().map(|id| past.reference(id)).collect();
    let new_figures = |since: &[Record]| results(since).find_map(|(_, night)| night.new_figures.clone());
    let seconds: Vec<Option<String>> = found.iter().map(|(_, since)| new_figures(since)).collect();
    let commits: HashSet<&String> =
        found.iter().map(|(reference, _)| &reference.commit).chain(seconds.iter().flatten()).collect();
    let trees = tonight.repository.trees(commits.into_iter().chain([&source.commit]).map(String::as_str))?;
    let tonights = trees.get(source.commit.as_str()).unwrap_or(&source.commit);
    let with_tree = |reference: Reference| {
        let tree = trees.get(reference.commit.as_str());
        let known = (tree == Some(tonights)).then_some(KnownPass::SameTree).or(reference.known);
        Reference { is_gone: tree.is_none(), known, ..reference }
    };
    let complete = |(reference, since): &(Reference, Vec<Record>)| {
        let tree = trees.get(reference.commit.as_str()).unwrap_or(&reference.commit);
        let inputs = inputs(tonight, reference.benchmark, [tree, tonights]);
        with_tree(Reference { known: earlier_pass(since, &inputs), inputs, ..reference.clone() })
    };
    let mut references: Vec<Reference> = found.iter().map(complete).collect();
    for (index, commit) in
        seconds.iter().enumerate().filter_map(|(index, commit)| Some((index, commit.clone()?)))
    {
        let second = Reference {
            basis: Basis::NewFigures,
            commit,
            substitutes: None,
            gains: Vec::new(),
            ..references[index].clone()
        };
        references.push(with_tree(second));
    }
    Ok((references, past.stand_ins.keys().map(|&commit| commit.into()).collect()))
}

struct Past<'a> {
    tonight: &'a Tonight<'a>,
    timeline: &'a Timeline<'a>,
    /// Of tonight's suite, by title and parameters.
    records: HashMap<(&'a str, &'a str), Vec<Record<'a>>>,
    /// The least kinship that is believed without a reason of the benchmark's own.
    trusted: Kinship,
    last_night: Option<&'a str>,
    /// The commits of the nights that raised no alarm, each with its first entry.
    stand_ins: IndexMap<&'a str, usize>,
}

impl<'a> Past<'a> {
    fn new(timeline: &'a Timeline<'a>, tonight: &'a Tonight<'a>) -> Self {
        let kin: Vec<(usize, &Entry, Kinship)> = (timeline.entries.iter().enumerate())
            .filter_map(|(index, entry)| Some((index, entry, kinship(entry, tonight)?)))
            .collect();
        let mut records: HashMap<_, Vec<Record>> = HashMap::new();
        for &(index, entry, kinship) in &kin {
            let is_same_suite = match &entry.run.lineage {
                Some(lineage) => lineage.suite == tonight.lineage.suite,
                None => entry.run.name == tonight.plan.name,
            };
            for measured in entry.measured.iter().filter(|_| is_same_suite) {
                records.entry((&*measured.title, &*measured.parameters)).or_default().push(Record {
                    index,
                    entry,
                    measured,
                    kinship,
                });
            }
        }
        let mut nights = kin;
        nights.retain(|(_, entry, _)| entry.run.is_night != Some(false) && !entry.measured.is_empty());
        let has_ancestor = nights.iter().any(|(.., kinship)| *kinship == Kinship::Ancestor);
        let trusted = if has_ancestor { Kinship::SameBranch } else { Kinship::OtherBranch };
        let mut alarmed: HashSet<Option<&str>> = (nights.iter())
            .filter(|(_, entry, _)| {
                entry.measured.iter().any(|one| one.confirmation == Some(Verdict::Slower))
            })
            .map(|(_, entry, _)| entry.commit)
            .collect();
        let acknowledged = nights
            .iter()
            .filter(|(_, entry, _)| entry.measured.iter().any(|one| entry.acknowledged(one).is_some()));
        for (_, entry, _) in acknowledged {
            alarmed.remove(&entry.commit);
        }
        // A shard with a store of its own does not know what another shard has gated, or found.
        let shard = tonight.plan.settings.shard.as_ref().map(|shard| shard.index);
        let is_lone_shard = shard.is_some()
            && nights.iter().all(|(_, entry, _)| entry.run.shard.as_ref().map(|own| own.index) == shard);
        nights.retain(|(_, entry, kinship)| {
            *kinship <= trusted
                && entry.relation != Relation::Merged
                && entry.commit != Some(&tonight.source.commit)
        });
        let mut stand_ins = IndexMap::new();
        for &(index, entry, _) in nights
            .iter()
            .filter(|(_, entry, kinship)| *kinship < Kinship::OtherBranch && !alarmed.contains(&entry.commit))
        {
            if let Some(commit) = entry.commit.filter(|commit| timeline.trees.contains_key(commit)) {
                stand_ins.entry(commit).or_insert(index);
            }
        }
        let last = nights
            .iter()
            .rev()
            .min_by_key(|(_, entry, kinship)| (alarmed.contains(&entry.commit), *kinship))
            .map(|(_, entry, _)| entry);
        let held_against = |entry: &'a Entry| {
            entry.measured.iter().find_map(|one| Some(one.night.as_ref()?.accepted.as_str()))
        };
        let last_night =
            last.and_then(|entry| held_against(entry).filter(|_| is_lone_shard).or(entry.commit));
        Self { tonight, timeline, records, trusted, last_night, stand_ins }
    }

    /// Without what takes a look at the trees. It comes with the nights that were held against the same commit.
    fn reference(&self, id: BenchmarkId) -> (Reference, Vec<Record<'a>>) {
        let planned = &self.tonight.plan.benchmarks[id];
        let parameters = measured::parameters(planned);
        let mut records = self.records.get(&(&planned.title, &parameters)).cloned().unwrap_or_default();
        let was_gated =
            records.iter().any(|one| one.kinship == Kinship::Ancestor && one.measured.night.is_some());
        let found = [Kinship::Ancestor, Kinship::SameBranch, Kinship::UnknownBranch, Kinship::OtherBranch]
            .into_iter()
            .filter(|&least| least <= self.trusted || was_gated)
            .find_map(|least| {
                Some((least, self.accepted(records.iter().filter(|one| one.kinship <= least))?))
            });
        let (basis, commit) = match (self.tonight.against, found, self.last_night) {
            (Some(commit), Some(_), _) => (Basis::ByHand, commit),
            (Some(commit), None, _) => (Basis::ByHandFirst, commit),
            (None, Some((_, (commit, _))), _) => (Basis::Accepted, commit),
            (None, None, Some(commit)) => (Basis::LastNight, commit),
            (None, None, None) => (Basis::FirstNight, self.tonight.source.commit.as_str()),
        };
        let mut reference = Reference { benchmark: id, basis, commit: commit.into(), ..Reference::default() };
        let (Basis::Accepted, Some((least, (_, index)))) = (basis, found) else {
            return (reference, Vec::new());
        };
        records.retain(|one| {
            let is_since =
                one.measured.night.as_ref().is_some_and(|night| night.accepted == commit && !night.by_hand);
            is_since
                && one.kinship <= least.max(Kinship::SameBranch)
                && one.entry.relation != Relation::Merged
        });
        // Those before the last one that stood in have been tried.
        let stood_in = records
            .iter()
            .rev()
            .find_map(|one| one.measured.against.as_deref())
            .filter(|used| *used != commit);
        let later = || self.stand_ins.iter().position(|(&other, &at)| at >= index && other != commit);
        reference.substitutes = stood_in.and_then(|used| self.stand_ins.get_index_of(used)).or_else(later);
        if let Some(last) =
            results(&records).map(|(_, night)| night).find(|night| night.outcome != GateOutcome::Undecided)
        {
            reference.gains.clone_from(&last.gains);
            reference.alarm.clone_from(&last.alarm);
        }
        for (record, night) in results(&records) {
            if let (Some(commit), Some(worsening)) = (record.entry.commit, night.worsening)
                && self.timeline.trees.contains_key(commit)
                && reference.approach.last().is_none_or(|(_, later)| worsening < *later)
            {
                reference.approach.push((commit.into(), worsening));
            }
        }
        (reference, records)
    }

    /// The commit that was accepted last, and the entry that did so.
    fn accepted<'b>(&self, records: impl Iterator<Item = &'b Record<'a>>) -> Option<(&'a str, usize)>
    where
        'a: 'b,
    {
        let mut accepted: Option<(&str, usize)> = None;
        let mut old = FirstRelease::default();
        for &Record { index, entry, measured, kinship } in records {
            let night = measured.night.as_deref();
            let is_good_and_old = entry.run.lineage.is_none() && old.is_good(entry, measured);
            // In a shallow clone, a gain may be that of a branch that was never merged.
            let is_doubtful = self.tonight.is_shallow && kinship > Kinship::SameBranch && accepted.is_some();
            let commit = if is_good_and_old || entry.acknowledged(measured).is_some() {
                entry.commit
            } else {
                night.and_then(|night| night.accepts.as_deref()).filter(|_| !is_doubtful)
            };
            // A merged branch cannot undo what the main line has accepted since the two parted.
            let follows = |commit: &&str| {
                entry.relation != Relation::Merged
                    || accepted.is_none_or(|(earlier, _)| self.timeline.ancestry.is_ancestor(earlier, commit))
            };
            // The night that accepted a commit may be missing from the store, and later ones still name it.
            let named = night.filter(|night| !night.by_hand).map(|night| (night.accepted.as_str(), index));
            accepted = commit.filter(follows).map(|commit| (commit, index)).or(accepted).or(named);
        }
        accepted
    }
}

/// `None` for a run on a branch that is known not to lead to tonight.
fn kinship(entry: &Entry, tonight: &Tonight) -> Option<Kinship> {
    let may_be_hidden = entry.relation == Relation::Lost || tonight.is_shallow;
    match entry.is_on(tonight.lineage.branch.as_deref()) {
        _ if entry.commit.is_none() => None,
        _ if entry.is_ancestor() => Some(Kinship::Ancestor),
        Some(true) => Some(Kinship::SameBranch),
        None => may_be_hidden.then_some(Kinship::UnknownBranch),
        Some(false) => may_be_hidden.then_some(Kinship::OtherBranch),
    }
}

/// Newest first.
fn results<'a, 'b>(records: &'b [Record<'a>]) -> impl Iterator<Item = (&'b Record<'a>, &'a NightResult)> {
    records.iter().rev().filter_map(|record| Some((record, record.measured.night.as_deref()?)))
}

/// The first release accepted no commit, so each of its good nights counts as accepted.
#[derive(Default)]
struct FirstRelease {
    has_nights: bool,
    is_alarmed: bool,
}

impl FirstRelease {
    /// Call it for each run in turn. A plain run counts only before the first night.
    fn is_good(&mut self, entry: &Entry, measured: &Measured) -> bool {
        let is_night = entry.run.is_night;
        if entry.run.dirty || (self.has_nights && is_night == Some(false)) {
            return false;
        }
        self.has_nights |= is_night == Some(true) || measured.confirmation.is_some();
        self.is_alarmed = match measured.confirmation {
            Some(verdict) => matches!(verdict, Verdict::Slower | Verdict::Inconclusive),
            None => self.is_alarmed && is_night.is_none(),
        } && entry.acknowledged(measured).is_none();
        !self.is_alarmed
    }
}

/// A gain is measured again, since it takes a second night to confirm it.
fn earlier_pass(since: &[Record], inputs: &str) -> Option<KnownPass> {
    let mut alike = results(since).filter(|(_, night)| night.inputs == inputs);
    let (record, night) = alike
        .find(|(record, night)| record.measured.against.is_some() || night.outcome != GateOutcome::Passed)?;
    (night.outcome == GateOutcome::Passed && night.gains.is_empty())
        .then(|| KnownPass::Earlier { run_id: record.entry.run.run_id.clone(), bound: night.bound })
}

fn inputs(tonight: &Tonight, id: BenchmarkId, trees: [&String; 2]) -> String {
    let Tonight { plan, source, .. } = tonight;
    let planned = &plan.benchmarks[id];
    let pinned: Vec<&String> = plan.pinned.iter().map(|file| &file.sha256).collect();
    let threshold = plan.groups.first().map(|group| group.threshold);
    let rules = (
        &plan.settings.gate,
        plan.settings.require_verdict,
        threshold,
        &planned.gating,
        &planned.limits,
        &planned.rules,
    );
    let all = (trees, &source.changes, pinned, planned.definition(), rules);
    hex::encode(
        &Sha256::digest(journal::format::named::encode(&all).expect("these types can be encoded"))[..8],
    )
}
