//! Makes groups, and chooses their layouts.

use journal::{Benchmark, BenchmarkId, Group, Layout, Pair, Plan, Purpose, Step};

/// The layout in which these benchmarks take turns most closely.
pub fn closest_layout<'a>(members: impl IntoIterator<Item = &'a Benchmark>) -> Layout {
    let members: Vec<&Benchmark> = members.into_iter().collect();
    // A worker takes all its samples in one execution.
    if members.iter().any(|one| one.worker.is_some()) {
        Layout::Sequential
    } else if members.iter().any(|one| one.service.is_some())
        || members.windows(2).any(|both| both[0].hook(Step::Setup) != both[1].hook(Step::Setup))
    {
        Layout::Blocks
    } else {
        Layout::Rounds
    }
}

/// The group's members, if they are phases whose iterations can alternate between two sides. With a setup they
/// cannot: each side's might overwrite the other's files.
pub fn alternating_phases<'a>(plan: &Plan, group: &'a Group) -> Option<&'a [BenchmarkId]> {
    let has_setup = group.members.iter().any(|&id| plan.benchmarks[id].hooks.setup.is_some());
    (group.layout == Layout::Phases && !has_setup).then_some(&group.members)
}

/// The pairs of `count` benchmarks that stand in the plan from `first` on, each as its baseline and then its
/// candidate.
pub fn two_sided_pairs(first: usize, count: usize) -> impl Iterator<Item = Pair> {
    (0..count).map(move |index| Pair {
        baseline: BenchmarkId(first + 2 * index),
        candidate: BenchmarkId(first + 2 * index + 1),
    })
}

/// A group of such benchmarks. `judged` says of each whether the two are compared, or only run because another
/// needs them.
pub fn two_sided(purpose: Purpose, first: usize, judged: &[bool], layout: Layout, threshold: f64) -> Group {
    let all = || two_sided_pairs(first, judged.len());
    let members = if layout == Layout::Phases {
        all().map(|pair| pair.baseline).chain(all().map(|pair| pair.candidate)).collect()
    } else {
        all().flat_map(|pair| [pair.baseline, pair.candidate]).collect()
    };
    let pairs = all().zip(judged).filter(|(_, is_judged)| **is_judged).map(|(pair, _)| pair).collect();
    Group { purpose, members, pairs, layout, threshold }
}

/// One group with the members of all. It has plain rounds only if each of them has.
pub fn merged(groups: Vec<Group>) -> Option<Group> {
    groups.into_iter().reduce(|mut all, group| {
        all.members.extend(group.members);
        all.pairs.extend(group.pairs);
        if all.layout == Layout::Rounds {
            all.layout = group.layout;
        }
        all
    })
}
