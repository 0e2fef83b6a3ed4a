//! Makes the plan of a run from a suite and the flags.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use journal::{BenchmarkId, Bytes, Group, Layout, Pair, Plan, RunKind, Shard, Side};

use super::admission::{Case, WorkerFlags};
use super::assemble::{Draft, assemble, group};
use super::baselines::Family;
use super::phases::DEFAULT_ITERATIONS;
use super::tuning::Tuning;
use super::{Refusal, Suite, shards};
use crate::words;

const LOG_LIMIT: Bytes = Bytes(2 << 20);

impl Suite {
    /// The flags, with the suite's own value for each that was not given.
    pub fn tuned(&self, flags: &Tuning) -> Tuning {
        let file = &self.file;
        Tuning {
            deadline: flags.deadline.or(file.deadline),
            reserve: flags.reserve.or(file.reserve),
            grace: flags.grace.or(file.grace),
            contain: flags.contain.or(file.contain),
            threshold: flags.threshold.or(file.threshold),
            budget: flags.budget.or(file.budget),
            order: flags.order.or(file.order),
            seed: flags.seed.or(file.seed),
            on_failure: flags.on_failure.clone().or(file.on_failure.clone()),
            heartbeat: flags.heartbeat.or(file.heartbeat),
            hardware: flags.hardware.clone().or(file.hardware.clone()),
            ..flags.clone()
        }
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
    ) -> Result<Plan, Refusal> {
        let mut chosen = self.choose(names)?;
        if self.harness.is_some() && !in_place {
            chosen = self.choose(&[])?;
        }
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
            if self.harness.is_some() && in_place {
                benchmark.repetitions.get_or_insert(DEFAULT_ITERATIONS);
            }
            tuning.apply(benchmark);
        }
        let has_workers = drafts.iter().any(|draft| draft.is_worker);
        let drafts = self.admit(drafts, flags, tuning)?;
        let (benchmarks, mut groups) =
            assemble(drafts, &pairs.iter().map(renumbered).collect::<Vec<_>>(), tuning)?;
        if self.harness.is_some() {
            groups = vec![Group {
                members: ids.into_values().collect(),
                layout: Layout::Phases,
                ..groups.swap_remove(0)
            }];
        }
        let mut build = self.build.clone();
        build.iter_mut().filter(|_| has_workers).for_each(|build| self.file.worker.scrub(&mut build.place));
        Ok(Plan {
            kind: RunKind::Run,
            name: self.file.name.clone(),
            pinned: vec![self.fingerprint.clone()],
            sides: vec![Side { label: String::new(), checkout: None, build }],
            benchmarks,
            groups,
            search: None,
            harness: self.harness.clone().filter(|_| in_place),
            watch: None,
            observation: flags.observe && in_place,
            settings: tuning.settings(true, self.file.worker.caps.log.map_or(LOG_LIMIT, |size| size.0))?,
        })
    }

    /// In a comparison of revisions, keeps the verdicts to the named phases.
    pub fn judge_only(&self, names: &[String], plan: &mut Plan) -> Result<(), String> {
        if self.harness.is_none() {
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
    ) -> Result<BTreeSet<usize>, String> {
        if self.harness.is_some() {
            return Err("the phases of an iteration belong together, and cannot be split into shards".into());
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
    fn admit(
        &self,
        mut drafts: Vec<Draft>,
        flags: &WorkerFlags,
        tuning: &Tuning,
    ) -> Result<Vec<Draft>, String> {
        let workers = drafts.iter().filter(|draft| draft.is_worker).count();
        if workers == 0
            && !drafts.is_empty()
            && (flags.profile.is_some() || !flags.set.is_empty() || flags.attributed || flags.observe)
        {
            return Err(
                "--profile, --set, --attributed and --observe need a benchmark with `worker = true`".into()
            );
        }
        let table = &self.file.worker;
        if !flags.observe {
            let mut workers = drafts.iter_mut().filter(|draft| draft.is_worker);
            workers
                .try_for_each(|draft| table.admit(&mut draft.benchmark, &Case::default(), flags, tuning))?;
            return Ok(drafts);
        }
        let observation = self
            .file
            .observation
            .as_ref()
            .filter(|one| !one.cases.is_empty())
            .ok_or("the suite has no [observation] with cases")?;
        let worker = drafts
            .into_iter()
            .find(|draft| draft.is_worker)
            .filter(|_| workers == 1)
            .ok_or("an observation is of one worker; name it")?;
        let mut control = observation.cases[0].clone();
        control.name += " again";
        let for_case = |case: &Case| {
            let mut draft = worker.clone();
            let benchmark = &mut draft.benchmark;
            (benchmark.name, benchmark.title) = (case.name.clone(), case.name.clone());
            benchmark.limits.timeout =
                tuning.timeout.or(observation.timeout).map(|time| time.0).or(benchmark.limits.timeout);
            table
                .admit(benchmark, case, flags, tuning)
                .map_err(|rule| format!("in the case `{}`, {rule}", case.name))?;
            Ok(draft)
        };
        observation.cases.iter().chain([&control]).map(for_case).collect()
    }

    fn choose(&self, names: &[String]) -> Result<BTreeSet<usize>, String> {
        let mut chosen: BTreeSet<usize> =
            if names.is_empty() { (0..self.drafts.len()).collect() } else { BTreeSet::new() };
        for name in names {
            let fits = |family: &Family, index: usize| {
                let benchmark = &self.drafts[index].benchmark;
                [family.name(), &benchmark.name, &benchmark.title].contains(&name.as_str())
            };
            let found: Vec<usize> = self
                .families
                .iter()
                .flat_map(|family| family.members.clone().filter(|&index| fits(family, index)))
                .collect();
            if found.is_empty() {
                let known = || self.families.iter().map(Family::name);
                let hint = words::nearest(name, known()).map(|meant| format!("did you mean `{meant}`?"));
                return Err(format!(
                    "the suite has no benchmark `{name}`; {}",
                    hint.unwrap_or_else(|| format!("it has {}", words::list(known().take(20), "and")))
                ));
            }
            chosen.extend(found);
        }
        Ok(chosen)
    }
}
