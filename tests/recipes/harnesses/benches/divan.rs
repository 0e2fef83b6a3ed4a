#[global_allocator]
static ALLOCATOR: divan::AllocProfiler = divan::AllocProfiler::system();

#[divan::bench(args = ["two words"])]
fn sum(bencher: divan::Bencher, _name: &str) {
    let size = sum::size();
    // This lands inside the row that Divan prints.
    println!("summing {size} numbers");
    bencher.counter(size).bench(|| (sum::sum(size), Vec::<u8>::with_capacity(size)));
}

fn main() {
    divan::main();
}
