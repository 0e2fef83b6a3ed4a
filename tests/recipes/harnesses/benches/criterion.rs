use criterion::{Criterion, criterion_group, criterion_main};

fn sums(criterion: &mut Criterion) {
    let size = sum::size();
    for name in ["sum", "a name too long to share a line with its time"] {
        criterion.bench_function(name, |bencher| bencher.iter(|| sum::sum(size)));
    }
}

criterion_group!(benches, sums);
criterion_main!(benches);
