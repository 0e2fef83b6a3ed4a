//! The units that workloads print after a number.

const TIMES: [(&str, f64); 13] = [
    ("ps", 1e-3),
    ("ns", 1.0),
    ("us", 1e3),
    ("µs", 1e3),
    ("μs", 1e3),
    ("usec", 1e3),
    ("ms", 1e6),
    ("msec", 1e6),
    ("s", 1e9),
    ("sec", 1e9),
    ("secs", 1e9),
    ("min", 6e10),
    ("h", 3.6e12),
];
const PREFIXES: [(&str, f64); 4] = [("k", 1e3), ("K", 1e3), ("M", 1e6), ("G", 1e9)];

pub fn nanoseconds(unit: &str) -> Option<f64> {
    TIMES.into_iter().find(|(name, _)| *name == unit).map(|(_, size)| size)
}

pub fn bytes(unit: &str) -> Option<f64> {
    let size = if unit == "bytes" { "1B".parse() } else { format!("1{unit}").parse::<bytesize::ByteSize>() };
    if unit == "bytes" || unit.ends_with('B') { size.ok().map(|size| size.0 as f64) } else { None }
}

/// The base unit of its kind, and how many of those it is. A bare prefix, as in `12.3k`, is of a count.
pub fn in_base(unit: &str) -> Option<(&'static str, f64)> {
    let per_second = || bytes(unit.strip_suffix("/s")?).map(|size| ("bytes/s", size));
    let count = || PREFIXES.into_iter().find(|(name, _)| *name == unit).map(|(_, size)| ("", size));
    let time = nanoseconds(unit).map(|size| ("ns", size));
    time.or_else(|| bytes(unit).map(|size| ("bytes", size))).or_else(per_second).or_else(count)
}
