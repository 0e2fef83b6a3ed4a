//! Makes the plan of a run from a suite and the flags.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use journal::{BenchmarkId, Bytes, Group, Layout, Mode, Pair, Plan, Purpose, Shard, Side};

use super::assemble::{AssemblyError, Draft, assemble, group};
use super::baselines::Expansion;
use super::load::Suite;
use super::phases::DEFAULT_ITERATIONS;
use super::shards;
use super::tuning::{Tuning, TuningError};
use super::worker::{BrokenRule, Case, WorkerFlags};
use crate::words;

const LOG_LIMIT: Bytes = Bytes(2 << 20);

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("the suite has no benchmark `{name}`; {hint}")]
    UnknownBenchmark { name: String, hint: String },
    #[error("the phases of an iteration belong together, and cannot be split into shards")]
    ShardedPhases,
    #[error("--profile, --set, --attributed and --observe need a benchmark with `worker = true`")]
    NoWorker,
    #[error("the suite has no [observation] with cases")]
    NoObservation,
    #[error("an observation is of one worker; name it")]
    SeveralWorkers,
    #[error("in the case `{0}`, {1}")]
    Case(String, BrokenRule),
    #[error(transparent)]
    Worker(#[from] BrokenRule),
    #[error(transparent)]
    Assembly(#[from] AssemblyError),
    #[error(transparent)]
    Tuning(#[from] TuningError),
}

impl Suite {
    /// The flags, with the suite's own value for each that was not given.
    pub fn tuned(&self, flags: &Tuning) -> Tuning {
        let file = &self.file;
        Tuning {
            deadline: flags.deadline.or(file.deadline),
            max_wait: flags.max_wait.or(file.max_wait),
            build_timeout: flags.build_timeout.or(file.build.as_ref().and_then(|build| build.timeout)),
            build_cache: flags.build_cache.or(file.build.as_ref().and_then(|build| build.cache)),
            reserve: flags.reserve.or(file.reserve),
            grace: flags.grace.or(file.grace),
            contain: flags.contain.or(file.contain.map(|level| level.0)),
            suite_threshold: file.threshold,
            tolerance: flags.tolerance.or(file.tolerance),
            retire: [flags.retire.as_slice(), &file.retired].concat(),
            budget: flags.budget.or(file.budget),
            order: flags.order.or(file.order),
            seed: flags.seed.or(file.seed),
            on_failure: flags.on_failure.clone().or(file.on_failure.clone()),
            heartbeat: flags.heartbeat.or(file.heartbeat),
            hardware: flags.hardware.clone().or(file.hardware.clone()),
            ..flags.clone()
        }
    }

    /// Whether a night bisects its alarms, if the suite says.
    pub fn bisects(&self) -> Option<bool> {
        self.file.bisect
    }

    pub fn on_failure(&self) -> Option<&str> {
        self.file.on_failure.as_deref()
    }

    /// The ignored files that both sides of a `compare` get.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let resolved = |mut path: PathBuf, part: Component| {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
            path
        };
        self.file
            .inputs
            .iter()
            .map(|input| Path::new(input.get_ref()).components().fold(self.folder.clone(), resolved))
            .collect()
    }

    /// Plans the named benchmarks, or all. `in_place` is for a run of this tree alone, in which each
    /// brings the baseline that it declares. Between revisions, a phase brings all the others.
    pub fn plan(
        &self,
        names: &[String],
        tuning: &Tuning,
        flags: &WorkerFlags,
        in_place: bool,
    ) -> Result<Plan, PlanError> {
        let mut chosen = self.choose(if self.scoring.is_some() && !in_place { &[] } else { names })?;
        let declared =
            self.pairs.iter().filter(|pair| in_place && !flags.observe && chosen.contains(&pair.candidate.0));
        let mut pairs: Vec<Pair> = declared.copied().collect();
        chosen.extend(pairs.iter().map(|pair| pair.baseline.0));
        if let Some(shard) = &tuning.shard {
            chosen = self.share(&chosen, &pairs, shard, tuning)?;
            pairs.retain(|pair| chosen.contains(&pair.candidate.0));
        }
        let ids: BTreeMap<usize, BenchmarkId> = chosen.iter().copied().zip((0..).map(BenchmarkId)).collect();
        let renumbered =
            |pair: &Pair| Pair { baseline: ids[&pair.baseline.0], candidate: ids[&pair.candidate.0] };
        let mut drafts: Vec<Draft> = chosen.iter().map(|&index| self.drafts[index].clone()).collect();
        for Draft { benchmark, .. } in &mut drafts {
            if self.scoring.is_some() && in_place {
                benchmark.repetitions.get_or_insert(DEFAULT_ITERATIONS);
            }
            tuning.apply(benchmark);
        }
        let has_workers = drafts.iter().any(|draft| draft.is_worker);
        let drafts = self.assign(drafts, flags, tuning)?;
        let (benchmarks, mut groups) =
            assemble(drafts, &pairs.iter().map(renumbered).collect::<Vec<_>>(), tuning)?;
        if let Some(scoring) = &self.scoring {
            let purpose = if in_place { Purpose::Iterations(scoring.clone()) } else { Purpose::Measure };
            groups = vec![Group {
                purpose,
                members: ids.into_values().collect(),
                layout: Layout::Phases,
                ..groups.swap_remove(0)
            }];
        }
        if flags.observe
            && in_place
            && let Some((control, cases)) = groups.split_last_mut()
        {
            control.purpose = Purpose::Control;
            cases.iter_mut().for_each(|case| case.purpose = Purpose::Case);
        }
        let mut build = self.build.clone();
        if has_workers && let Some(build) = &mut build {
            self.file.worker.scrub(&mut build.place);
        }
        Ok(Plan {
            mode: Mode::Run,
            name: self.file.name.clone(),
            pinned: vec![self.fingerprint.clone()],
            sides: vec![Side::in_place(build)],
            benchmarks,
            groups,
            settings: tuning.settings(true, self.file.worker.caps.log.map_or(LOG_LIMIT, |size| size.0))?,
        })
    }

    /// In a comparison of revisions, keeps the verdicts to the named phases.
    pub fn judge_only(&self, names: &[String], plan: &mut Plan) -> Result<(), PlanError> {
        if self.scoring.is_none() {
            return Ok(());
        }
        let titles: BTreeSet<&String> =
            self.choose(names)?.into_iter().map(|index| &self.drafts[index].benchmark.title).collect();
        for group in &mut plan.groups {
            group.pairs.retain(|pair| titles.contains(&plan.benchmarks[pair.candidate].title));
        }
        Ok(())
    }

    /// Those of the chosen benchmarks that fall to one shard. Compared benchmarks stay together.
    fn share(
        &self,
        chosen: &BTreeSet<usize>,
        pairs: &[Pair],
        shard: &Shard,
        tuning: &Tuning,
    ) -> Result<BTreeSet<usize>, PlanError> {
        if self.scoring.is_some() {
            return Err(PlanError::ShardedPhases);
        }
        let all: Vec<_> = self.drafts.iter().map(|draft| draft.benchmark.clone()).collect();
        let mut groups = group(&all, pairs, tuning);
        groups.retain(|one| chosen.contains(&one.members[0].0));
        let sizes: Vec<_> =
            groups.iter().map(|one| (all[one.members[0]].title.clone(), one.members.len())).collect();
        let ours = groups
            .iter()
            .zip(shards::assign(&sizes, shard.count as usize))
            .filter(|(_, assigned)| assigned + 1 == shard.index as usize);
        Ok(ours.flat_map(|(one, _)| &one.members).map(|id| id.0).collect())
    }

    /// Gives each worker its assignment, or with `--observe` one for each case.
    fn assign(
        &self,
        mut drafts: Vec<Draft>,
        flags: &WorkerFlags,
        tuning: &Tuning,
    ) -> Result<Vec<Draft>, PlanError> {
        let workers = drafts.iter().filter(|draft| draft.is_worker).count();
        if workers == 0
            && !drafts.is_empty()
            && (flags.profile.is_some() || !flags.set.is_empty() || flags.attributed || flags.observe)
        {
            return Err(PlanError::NoWorker);
        }
        let table = &self.file.worker;
        if !flags.observe {
            let mut workers = drafts.iter_mut().filter(|draft| draft.is_worker);
            workers
                .try_for_each(|draft| table.assign(&mut draft.benchmark, &Case::default(), flags, tuning))?;
            return Ok(drafts);
        }
        let observation = self
            .file
            .observation
            .as_ref()
            .filter(|one| !one.cases.is_empty())
            .ok_or(PlanError::NoObservation)?;
        drafts.retain(|draft| draft.is_worker);
        let [worker] = drafts.as_slice() else { return Err(PlanError::SeveralWorkers) };
        let mut control = observation.cases[0].clone();
        control.name += " again";
        let for_case = |case: &Case| {
            let mut draft = worker.clone();
            let benchmark = &mut draft.benchmark;
            benchmark.name.clone_from(&case.name);
            benchmark.title.clone_from(&case.name);
            benchmark.limits.timeout =
                tuning.timeout.or(observation.timeout).map(|time| time.0).or(benchmark.limits.timeout);
            table
                .assign(benchmark, case, flags, tuning)
                .map_err(|rule| PlanError::Case(case.name.clone(), rule))?;
            Ok(draft)
        };
        observation.cases.iter().chain([&control]).map(for_case).collect()
    }

    fn choose(&self, names: &[String]) -> Result<BTreeSet<usize>, PlanError> {
        let mut chosen: BTreeSet<usize> =
            if names.is_empty() { (0..self.drafts.len()).collect() } else { BTreeSet::new() };
        for name in names {
            let fits = |expansion: &Expansion, index: usize| {
                let benchmark = &self.drafts[index].benchmark;
                [expansion.name(), &benchmark.name, &benchmark.title].contains(&name.as_str())
            };
            let found: Vec<usize> = self
                .expansions
                .iter()
                .flat_map(|expansion| expansion.members.clone().filter(|&index| fits(expansion, index)))
                .collect();
            if found.is_empty() {
                let known = || self.expansions.iter().map(Expansion::name);
                let hint = words::nearest(name, known()).map(|meant| format!("did you mean `{meant}`?"));
                let hint = hint.unwrap_or_else(|| format!("it has {}", words::list(known().take(20), "and")));
                return Err(PlanError::UnknownBenchmark { name: name.clone(), hint });
            }
            chosen.extend(found);
        }
        Ok(chosen)
    }
}
