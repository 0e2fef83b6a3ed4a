//! The paired line: each commit's height, from the ratios that tie it to other commits, and where that changes.

use std::collections::HashMap;
use std::ops::Range;

use journal::Verdict;

use super::measured::Paired;
use super::point::Point;
use crate::stats::steps::{self, Changes, Drift, Step};
use crate::stats::summary::median;

/// A level is the median of up to this many commits.
pub const RECENT: usize = 10;
/// The gap between two commits' intervals that proves a step.
const MIN_GAP: f64 = 1.01;
/// The least step that a change of verdict may stand for. Below it, verdicts flicker.
const MIN_STEP: f64 = 1.02;
/// That of a verdict.
const CONFIDENCE: f64 = 0.99;

/// A commit on the main line.
pub struct Node {
    /// Its first point, and the position after its last.
    pub points: Range<usize>,
    commit: usize,
    pub level: f64,
    /// Commits that no ratios connect are in different parts, whose heights say nothing of each other.
    pub part: usize,
    /// The commit that it was measured against, with the result.
    ratio: Option<(usize, Paired)>,
}

/// Sets the points' levels, in the newest machine's terms, and returns the main line.
pub fn draw(points: &mut [Point]) -> Vec<Node> {
    let mut nodes = Vec::new();
    let mut links: HashMap<usize, Vec<(usize, f64)>> = HashMap::new();
    let mut start = 0;
    for alike in points.chunk_by(|one, next| one.occasion.commit_id == next.occasion.commit_id) {
        let commit = alike[0].occasion.commit_id;
        let ratio = typical_ratio(alike);
        if let Some((against, paired)) = ratio {
            links.entry(against).or_default().push((commit, paired.ratio));
            links.entry(commit).or_default().push((against, 1.0 / paired.ratio));
        }
        nodes.push(Node { points: start..start + alike.len(), commit, level: 1.0, part: 0, ratio });
        start += alike.len();
    }
    nodes.retain(|node| links.contains_key(&node.commit));
    let mut placed: HashMap<usize, (f64, usize)> = HashMap::with_capacity(links.len());
    let mut latest = 1.0;
    for (index, node) in nodes.iter_mut().enumerate() {
        // A new part goes on at the height at which the last one ended.
        let mut pending = vec![(node.commit, latest)];
        while let Some((commit, level)) = pending.pop() {
            if let std::collections::hash_map::Entry::Vacant(vacant) = placed.entry(commit) {
                vacant.insert((level, index));
                pending.extend(links[&commit].iter().map(|&(other, ratio)| (other, level * ratio)));
            }
        }
        (node.level, node.part) = placed[&node.commit];
        latest = node.level;
    }
    let scale = scale(points, &nodes);
    for node in &mut nodes {
        node.level *= scale;
        points[node.points.clone()].iter_mut().for_each(|point| point.level = Some(node.level));
    }
    nodes.retain(|node| !points[node.points.start].is_merged());
    nodes
}

/// Of one commit's ratios against the commit that it was first compared with, the middle one.
fn typical_ratio(points: &[Point]) -> Option<(usize, Paired)> {
    let all = || points.iter().filter_map(|point| point.ratio);
    let against =
        all().find(|(against, _)| *against != points[0].occasion.commit_id).or_else(|| all().next())?.0;
    let mut ratios: Vec<Paired> =
        all().filter(|(other, _)| *other == against).map(|(_, paired)| *paired).collect();
    ratios.sort_by(|one, other| one.ratio.total_cmp(&other.ratio));
    Some((against, ratios[(ratios.len() - 1) / 2]))
}

fn scale(points: &[Point], nodes: &[Node]) -> f64 {
    let newest_first = || {
        nodes
            .iter()
            .rev()
            .flat_map(|node| points[node.points.clone()].iter().rev().map(|point| (point, node.level)))
    };
    let machine = newest_first().next().map(|(point, _)| point.machine());
    let recent = newest_first()
        .filter(|(point, _)| Some(point.machine()) == machine && point.value > 0.0)
        .take(RECENT);
    let scales: Vec<f64> = recent.map(|(point, level)| point.value / level).collect();
    if scales.is_empty() { 1.0 } else { median(&scales) }
}

impl Node {
    /// Where its level lies, when it is held against `other`.
    fn interval(&self, other: &Self) -> Option<(f64, f64)> {
        if other.ratio.is_some_and(|(against, _)| against == self.commit) {
            return Some((self.level, self.level));
        }
        let (_, paired) = self.ratio?;
        paired.interval.map(|(low, high)| (self.level * low / paired.ratio, self.level * high / paired.ratio))
    }

    fn is_apart_from(&self, other: &Self) -> bool {
        let both = self.interval(other).zip(other.interval(self));
        self.part == other.part
            && both.is_some_and(|(one, other)| one.0 > other.1 * MIN_GAP || other.0 > one.1 * MIN_GAP)
    }

    /// How it stands to a commit, if that is known.
    fn verdict_against(&self, commit: usize) -> Option<Verdict> {
        if self.commit == commit {
            return Some(Verdict::Same);
        }
        let (against, paired) = self.ratio?;
        (against == commit && paired.verdict != Verdict::Inconclusive).then_some(paired.verdict)
    }
}

/// With positions among the nodes. Neighbours whose intervals are apart make a step, however new it is. Between
/// those, the detector finds what only many commits show. A change of verdict that neither explains is a step too.
pub fn changes(nodes: &[Node]) -> Changes {
    let levels: Vec<f64> = nodes.iter().map(|node| node.level).collect();
    let proven = (1..nodes.len()).filter(|&index| nodes[index].is_apart_from(&nodes[index - 1]));
    let ends: Vec<usize> = [0].into_iter().chain(proven).chain([nodes.len()]).collect();
    let mut cuts: Vec<(usize, f64)> = Vec::new();
    let mut drifts = Vec::new();
    for piece in ends.windows(2).map(|ends| ends[0]..ends[1]) {
        let found = steps::changes(&levels[piece.clone()]);
        let start = piece.start;
        let own: Vec<Drift> = found
            .drifts
            .iter()
            .map(|drift| Drift { start: start + drift.start, end: start + drift.end, ..*drift })
            .collect();
        let mut flips = flips(nodes, &levels, piece);
        flips.retain(|&index| !own.iter().any(|drift| (drift.start..=drift.end + 1).contains(&index)));
        let detected = found.steps.iter().map(|step| (start + step.index, step.confidence));
        cuts.extend(detected.filter(|(index, _)| flips.iter().all(|flip| flip.abs_diff(*index) > 2)));
        cuts.extend(flips.into_iter().chain((start > 0).then_some(start)).map(|index| (index, CONFIDENCE)));
        drifts.extend(own);
    }
    cuts.sort_by_key(|(index, _)| *index);
    let borders = || {
        cuts.iter()
            .map(|(index, _)| *index)
            .chain(drifts.iter().flat_map(|drift| [drift.start + 1, drift.end]))
    };
    let step = |&(index, confidence): &(usize, f64)| {
        let from = borders().filter(|&border| border < index).fold(index.saturating_sub(RECENT), usize::max);
        let to =
            borders().filter(|&border| border > index).fold(levels.len().min(index + RECENT), usize::min);
        let step = Step {
            index,
            before: median(&levels[from..index]),
            after: median(&levels[index..to]),
            confidence,
        };
        (spread(step.before, step.after) >= MIN_GAP).then_some(step)
    };
    Changes { steps: cuts.iter().filter_map(step).collect(), drifts }
}

fn spread(one: f64, other: f64) -> f64 {
    (one / other).max(other / one)
}

/// Where the verdict against one commit changes, and the next commits bear that out.
fn flips(nodes: &[Node], levels: &[f64], piece: Range<usize>) -> Vec<usize> {
    let mut flips = Vec::new();
    let mut start = piece.start;
    for index in piece.start + 1..piece.end {
        let node = &nodes[index];
        let against = node.ratio.map_or(node.commit, |(against, _)| against);
        let from = start.max(index.saturating_sub(RECENT));
        let earlier = nodes[from..index].iter().rev().find_map(|earlier| earlier.verdict_against(against));
        if earlier.zip(node.verdict_against(against)).is_none_or(|(earlier, now)| earlier == now) {
            continue;
        }
        let before = median(&levels[from..index]);
        let after = median(&levels[index..piece.end.min(index + 3)]);
        if spread(before, node.level).min(spread(before, after)) >= MIN_STEP
            && (after > before) == (node.level > before)
        {
            flips.push(index);
            start = index;
        }
    }
    flips
}
