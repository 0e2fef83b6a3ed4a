#![feature(test)]

extern crate test;

#[bench]
fn sum(bencher: &mut test::Bencher) {
    let size = sum::size();
    bencher.bytes = 1 << 20;
    bencher.iter(|| sum::sum(size));
}

#[test]
fn is_listed_as_ignored() {
    assert_eq!(sum::sum(30), 3);
}
