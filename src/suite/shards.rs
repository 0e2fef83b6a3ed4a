//! Splits a suite's groups among shards, the same way on every machine.

use std::cmp::Reverse;

use sha2::{Digest, Sha256};

/// The shard, from 0, of each group, given its name and its number of benchmarks.
///
/// Each group ranks the shards by a hash of its name, and takes the first that has room. So adding a
/// benchmark moves few others, and no shard gets more than its even part unless a group is too large.
pub fn assign(groups: &[(String, usize)], shards: usize) -> Vec<usize> {
    let hash = |name: &str, shard: usize| {
        Sha256::new().chain_update(name).chain_update((shard as u64).to_be_bytes()).finalize()
    };
    let total: usize = groups.iter().map(|(_, size)| size).sum();
    let part = total / shards;
    let mut spare = total % shards;
    let mut order: Vec<usize> = (0..groups.len()).collect();
    order.sort_by_cached_key(|&index| (Reverse(groups[index].1), hash(&groups[index].0, usize::MAX)));
    let mut loads = vec![0; shards];
    let mut assigned = vec![0; groups.len()];
    for index in order {
        let (name, size) = &groups[index];
        let with_room = (0..shards).filter(|&shard| loads[shard] + size <= part + usize::from(spare > 0));
        let shard = with_room
            .max_by_key(|&shard| hash(name, shard))
            .or_else(|| (0..shards).min_by_key(|&shard| loads[shard]))
            .unwrap_or(0);
        loads[shard] += size;
        spare = spare.saturating_sub(usize::from(loads[shard] > part));
        assigned[index] = shard;
    }
    assigned
}

#[cfg(test)]
mod tests {
    use super::*;

    fn singles(count: usize) -> Vec<(String, usize)> {
        (0..count).map(|number| (format!("benchmark {number}"), 1)).collect()
    }

    #[test]
    fn shards_differ_by_one_benchmark_at_most() {
        for (count, shards) in [(0, 3), (2, 5), (17, 4), (100, 7), (64, 8)] {
            let assigned = assign(&singles(count), shards);
            let loads: Vec<usize> =
                (0..shards).map(|shard| assigned.iter().filter(|&&own| own == shard).count()).collect();
            assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= 1, "{loads:?}");
        }
    }

    #[test]
    fn a_new_benchmark_moves_few_others() {
        let moved = |count| {
            assign(&singles(count), 4)
                .into_iter()
                .zip(assign(&singles(count + 1), 4))
                .filter(|(then, now)| then != now)
                .count()
        };
        assert!((40..80).map(moved).sum::<usize>() <= 2 * 40);
    }
}
