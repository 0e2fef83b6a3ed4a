use std::hint::black_box;

pub fn size() -> usize {
    std::fs::read_to_string("size").unwrap().trim().parse().unwrap()
}

pub fn sum(size: usize) -> usize {
    (0..size / 10).map(black_box).sum()
}
