//! The ancestors of one commit, in git's order.

use std::collections::{BTreeSet, HashMap};

use super::repository::{GitError, Repository};

/// A commit's position is above that of each of its ancestors, and the tip's is the highest.
#[derive(Default)]
pub struct Ancestry {
    positions: HashMap<String, usize>,
    /// By position, each with its first parent first.
    parents: Vec<Vec<usize>>,
}

impl Ancestry {
    pub fn of(repository: &Repository, tip: &str) -> Result<Self, GitError> {
        let mut ancestry = Self::default();
        for line in repository.text(&["rev-list", "--topo-order", "--parents", tip, "--"])?.lines().rev() {
            let (commit, parents) = line.split_once(' ').unwrap_or((line, ""));
            let parents = parents.split(' ').filter_map(|parent| ancestry.position(parent)).collect();
            ancestry.positions.insert(commit.into(), ancestry.parents.len());
            ancestry.parents.push(parents);
        }
        Ok(ancestry)
    }

    pub fn position(&self, commit: &str) -> Option<usize> {
        self.positions.get(commit).copied()
    }

    /// False unless both are ancestors of the tip. A commit is its own ancestor.
    pub fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        let Some((earlier, later)) = self.position(earlier).zip(self.position(later)) else { return false };
        let mut pending = BTreeSet::from([later]);
        while let Some(position) = pending.pop_last().filter(|&position| position >= earlier) {
            if position == earlier {
                return true;
            }
            pending.extend(&self.parents[position]);
        }
        false
    }

    /// Whether `later` is the only commit in `earlier..later`.
    pub fn is_only_parent(&self, earlier: &str, later: &str) -> bool {
        let both = self.position(earlier).zip(self.position(later));
        both.is_some_and(|(earlier, later)| self.parents[later] == [earlier])
    }

    /// For each position, whether it is on the way from the tip to a root that passes the most of these positions.
    /// The first parents alone would miss a branch that was pulled into a local commit.
    pub fn main_line(&self, measured: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut counts = vec![0_usize; self.parents.len()];
        measured.into_iter().for_each(|position| counts[position] = 1);
        let best_parent = |counts: &[usize], position: usize| {
            self.parents[position].iter().copied().rev().max_by_key(|&parent| counts[parent])
        };
        for position in 0..counts.len() {
            counts[position] += best_parent(&counts, position).map_or(0, |parent| counts[parent]);
        }
        let mut line = vec![false; counts.len()];
        std::iter::successors(counts.len().checked_sub(1), |&position| best_parent(&counts, position))
            .for_each(|position| line[position] = true);
        line
    }
}
