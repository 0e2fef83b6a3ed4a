//! Adds groups that repeat planned benchmarks at other commits.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use journal::{Benchmark, BenchmarkId, Event, Group, Layout, Plan, Purpose, Side, SideId};

use super::sides::NewSides;
use crate::engine::schedule::grouping;
use crate::store::RunFolder;

pub struct Repeats<'a> {
    plan: &'a Plan,
    sides: Vec<SideId>,
    /// The top of each one's checkout.
    roots: Vec<PathBuf>,
    /// The first event brings them.
    new_sides: Vec<Side>,
    planned_groups: HashMap<BenchmarkId, &'a Group>,
    benchmark_count: usize,
    pub events: Vec<Event>,
}

impl<'a> Repeats<'a> {
    /// With two sides, the groups compare the second with the first. With one, they take a single sample.
    pub fn new(plan: &'a Plan, folder: &'a RunFolder, sides: &[Side]) -> Self {
        let mut known = NewSides::new(plan, folder);
        let members = |group: &'a Group| group.members.iter().map(move |&id| (id, group));
        let sides: Vec<SideId> = sides.iter().map(|side| known.find_or_add(side)).collect();
        Self {
            plan,
            roots: sides.iter().map(|&side| known.root(side)).collect(),
            sides,
            new_sides: known.added,
            planned_groups: plan.groups.iter().flat_map(members).collect(),
            benchmark_count: plan.benchmarks.len(),
            events: Vec::new(),
        }
    }

    pub fn sides(&self) -> &[SideId] {
        &self.sides
    }

    /// One group for these benchmarks, which come from beneath `top`. A phase brings all the others.
    pub fn add(&mut self, purpose: Purpose, wanted: &[BenchmarkId], top: &Path) {
        let planned = self.planned_groups[&wanted[0]];
        let phases = grouping::alternating_phases(self.plan, planned).filter(|phases| phases.len() > 1);
        let needed = phases.unwrap_or(wanted);
        let is_probe = self.sides.len() == 1;
        let on_side = |id: BenchmarkId, (&side, root): (&SideId, &PathBuf)| {
            let mut moved = self.plan.benchmarks[id].for_checkout(side, top, root);
            // The suite's own count may be too few for a verdict.
            if moved.worker.is_none() {
                moved.repetitions = is_probe.then_some(1);
            }
            moved
        };
        let benchmarks: Vec<Benchmark> = needed
            .iter()
            .flat_map(|&id| self.sides.iter().zip(&self.roots).map(move |side| on_side(id, side)))
            .collect();
        let layout = if phases.is_some() { Layout::Phases } else { grouping::closest_layout(&benchmarks) };
        let first = self.benchmark_count;
        self.benchmark_count += benchmarks.len();
        let group = if is_probe {
            let members = (first..self.benchmark_count).map(BenchmarkId).collect();
            Group { purpose, members, pairs: Vec::new(), layout, threshold: planned.threshold }
        } else {
            let judged: Vec<bool> = needed.iter().map(|id| wanted.contains(id)).collect();
            grouping::two_sided(purpose, first, &judged, layout, planned.threshold)
        };
        self.events.push(Event::Extended { sides: std::mem::take(&mut self.new_sides), benchmarks, group });
    }
}
