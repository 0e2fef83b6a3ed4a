//! From the traces of a pair's two sides to what they show.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use journal::{
    BenchmarkId, Binding, Examination, Likeness, Origin, Pair, Plan, RunState, SideId, Timestamp, Traced,
};

use super::identical;
use super::installed::Originals;
use super::kinds::is_code;
use super::outside::{self, Findings};
use super::stand_ins::Unread;
use super::view::SideView;
use crate::builds::{Products, Slot};
use crate::git::Repository;
use crate::store::RunFolder;
use crate::trace::{self, Content, Record, Use};

/// More lines than this for one pair would only repeat one cause.
const MAX_UNPROVEN: usize = 3;

/// What the examination of some pairs needs from the state. All are between the same two sides.
pub struct Evidence {
    plan: Arc<Plan>,
    origin: Origin,
    folder: RunFolder,
    pairs: Vec<[Member; 2]>,
    has_services: bool,
    /// For each side that has anything of an earlier build. They are read when they are first needed.
    products: HashMap<SideId, OnceLock<Products>>,
}

struct Member {
    id: BenchmarkId,
    built_during: Option<(Timestamp, Timestamp)>,
    traces: Vec<Traced>,
    binding: Option<Binding>,
    is_service_untraceable: bool,
}

impl Evidence {
    pub fn of(state: &RunState, folder: &RunFolder, pairs: &[Pair]) -> Box<Self> {
        let member = |id: BenchmarkId| Member {
            id,
            built_during: state.sides[state.plan.benchmarks[id].side].built_during,
            traces: state.benchmarks[id].traces.clone(),
            binding: state.benchmarks[id].binding.clone(),
            is_service_untraceable: state.benchmarks[id].is_service_untraceable,
        };
        Box::new(Self {
            plan: state.plan.clone(),
            origin: state.origin.clone(),
            folder: folder.clone(),
            pairs: pairs.iter().map(|pair| [pair.baseline, pair.candidate].map(member)).collect(),
            has_services: state.has_services,
            products: state
                .plan
                .side_ids()
                .filter(|&side| state.sides[side].reuse.is_some())
                .map(|side| (side, OnceLock::new()))
                .collect(),
        })
    }

    fn view(&self, member: &Member) -> SideView<'_> {
        let benchmark = &self.plan.benchmarks[member.id];
        let side: SideId = benchmark.side;
        let loaded =
            (0..member.traces.len()).map(|number| Record::load(&self.folder.trace(member.id, number)));
        let mut records: Vec<Record> = loaded.flatten().collect();
        let is_lost = records.len() < member.traces.len();
        let mut problem = member
            .traces
            .iter()
            .find_map(|traced| traced.problem.clone())
            .or(is_lost.then(|| "its trace was lost".into()));
        if problem.is_some() {
            records.push(named_files(member.binding.as_ref()));
        }
        if benchmark.service.is_some() {
            match Record::load(&self.folder.service_trace(member.id)) {
                Ok(record) if !member.is_service_untraceable => records.push(record),
                _ => {
                    problem = problem
                        .or(Some("its service fails under the tracer, or goes into the background".into()))
                }
            }
        }

        let slot = Slot::of_checkout(self.plan.sides[side].root());
        SideView {
            side: &self.plan.sides[side].label,
            label: self.plan.label(member.id),
            benchmark,
            checkout: self.plan.sides[side]
                .checkout
                .as_ref()
                .expect("only sides with a checkout are examined"),
            built_during: member.built_during,
            products: self.products.get(&side).map(|products| products.get_or_init(|| slot.products())),
            run: self.origin.location.as_path(),
            records,
            problem,
        }
    }

    /// The paths in which the two revisions differ.
    fn changed(&self, sides: [&SideView; 2]) -> Vec<PathBuf> {
        let repository = Repository { top: sides[0].checkout.repository.as_path().to_owned() };
        let mut changed = repository
            .changed_between(&sides[0].checkout.commit, &sides[1].checkout.commit)
            .unwrap_or_default();
        if let (true, Some(source)) =
            (sides.iter().any(|side| side.checkout.dirty), self.origin.source.value())
        {
            changed.extend(source.changes.iter().map(|(path, _)| path.as_path().to_owned()));
        }
        changed
    }
}

/// Without a trace, the executable and its script can still be checked.
fn named_files(binding: Option<&Binding>) -> Record {
    let named =
        binding.into_iter().flat_map(|binding| binding.executable.value().into_iter().chain(&binding.script));
    let run = |path: PathBuf| {
        (path.as_path().into(), Use { is_read: true, is_run: true, ..Use::of(Content::at(&path)) })
    };
    Record {
        paths: named.filter_map(|file| file.path.as_path().canonicalize().ok()).map(run).collect(),
        ..Record::default()
    }
}

pub fn examine(evidence: &Evidence) -> Vec<Examination> {
    let views = |members: &[Member; 2]| members.each_ref().map(|member| evidence.view(member));
    let Some([baseline, candidate]) = evidence.pairs.first().map(views) else { return Vec::new() };
    let changed = evidence.changed([&baseline, &candidate]);
    let mut in_use = HashSet::new();
    for side in evidence.pairs.iter().flat_map(views) {
        in_use.extend(
            side.files_read().filter_map(|(path, ..)| Some(path.strip_prefix(side.root()).ok()?.to_owned())),
        );
    }
    let unread = Unread::new(&candidate, &changed, &in_use);
    let originals = [
        Originals::new(&baseline, &candidate, &changed, in_use.clone()),
        Originals::new(&candidate, &baseline, &changed, in_use),
    ];
    let of_pair = |members: &[Member; 2]| {
        let sides = views(members);
        let mut findings = Findings::default();
        for (index, side) in sides.iter().enumerate() {
            let other = &sides[1 - index];
            outside::check_users_tree(side, &changed, evidence.origin.own_folders(), &mut findings);
            outside::check_other_side(side, other, &changed, &mut findings);
            outside::check_dependencies(side, &changed, &mut findings);
            outside::check_stale_program(side, &mut findings);
            if findings.refusals.is_empty() {
                originals[index].check(side, other, &mut findings);
            }
        }
        if findings.refusals.is_empty() {
            unread.check(&sides[1], &sides[0], &mut findings);
        }
        conclude(
            Pair { baseline: members[0].id, candidate: members[1].id },
            sides.each_ref(),
            findings,
            evidence.has_services,
        )
    };
    evidence.pairs.iter().map(of_pair).collect()
}

fn conclude(pair: Pair, sides: [&SideView; 2], findings: Findings, has_services: bool) -> Examination {
    let title = &sides[1].benchmark.title;
    let problems = sides
        .iter()
        .flat_map(|side| &side.problem)
        .map(|problem| format!("{title} could not be traced: {problem}"));
    let escapes = sides.iter().flat_map(|side| &side.records).flat_map(|record| &record.escapes);
    // The socket leads to the service, which is traced too, and whose processes end in any order.
    let has_service = sides[1].benchmark.service.is_some();
    let escapes = escapes
        .filter(|escape| !has_service || ![trace::SOCKET, trace::LEFTOVERS].contains(&escape.as_str()))
        .map(|escape| format!("{title} {escape}, which tracing cannot follow"));
    let servers = has_services.then(|| "what a hook or a build left running was not traced".to_owned());
    let unwatched: IndexSet<String> = problems.chain(escapes).chain(servers).collect();

    let likeness = if !has_service
        && unwatched.is_empty()
        && findings.refusals.is_empty()
        && findings.unproven.is_empty()
    {
        identical::likeness(sides)
    } else {
        Likeness::Different
    };
    let hooks = &sides[1].benchmark.hooks;
    // A hook is not traced, and may have run the side's code for the command.
    let may_use_own = sides.iter().any(|side| side.problem.is_some())
        || (likeness == Likeness::Different
            && (has_services || hooks.setup.is_some() || hooks.prepare.is_some()));
    let unproven: IndexSet<String> = unwatched.into_iter().chain(findings.unproven).collect();
    Examination {
        pair,
        likeness,
        uses_own: may_use_own || sides.iter().any(|side| uses_own(side)),
        refusals: findings.refusals,
        unproven: unproven.into_iter().take(MAX_UNPROVEN).collect(),
    }
}

/// Many programs list or probe the folder that they start in, whatever they then run.
fn uses_own(side: &SideView) -> bool {
    let is_own = |path: &Path, used: &Use| match &used.content {
        // Outside the checkout, only a file that has changed during the run has a digest.
        Content::File(file) if used.is_read && !path.starts_with(side.root()) => {
            side.has_made(path, file) || (file.digest.is_some() && !used.is_written && is_code(path, used))
        }
        Content::File(_) | Content::Link { .. } => used.is_consulted && path.starts_with(side.root()),
        Content::Folder(_) => {
            used.is_read && path.starts_with(side.root()) && path != side.benchmark.place.folder.as_path()
        }
        _ => false,
    };
    side.records.iter().flat_map(|record| &record.paths).any(|(path, used)| is_own(path.as_path(), used))
}
