use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};

fn sums(criterion: &mut Criterion) {
    let size: u64 = std::fs::read_to_string("size").unwrap().trim().parse().unwrap();
    for name in ["sum", "a name too long to share a line with its time"] {
        criterion.bench_function(name, |bencher| bencher.iter(|| (0..size).map(black_box).sum::<u64>()));
    }
}

criterion_group!(benches, sums);
criterion_main!(benches);
