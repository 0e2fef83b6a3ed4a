//! What must hold of each parser, whatever it is fed. The fuzzer and `tests/cli/parsers.rs` share these.

use journal::MicrobenchTool;
use runproof::internals::{
    Envelope, Execution, Line, Lines, Reply, Request, Stream, complete_frame, encode_frame,
    parse_strict_json, read_frame, read_microbench,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// However output is split into reads, only its whole, valid lines are captured, and they can be read again.
pub fn progress(output: &[u8]) {
    let whole = output.split_inclusive(|&byte| byte == b'\n').filter_map(|line| line.strip_suffix(b"\n"));
    let valid: Vec<Line> = whole.filter_map(Line::parse).collect();
    for size in [1, 7, 100, usize::MAX] {
        let mut lines = Lines::default();
        output.chunks(size).for_each(|read| lines.scan(Stream::Stdout, read));
        let captured: Vec<Line> = std::iter::from_fn(|| lines.take(true)).collect();
        assert_eq!(captured.last(), valid.last(), "{}", output.escape_ascii());
        for line in captured {
            assert!(valid.contains(&line), "{}", output.escape_ascii());
            assert_eq!(Line::parse(line.to_string().as_bytes()), Some(line));
        }
    }
}

/// Bytes are read as a frame only if they hold a whole one. Given a true checksum, any body is refused or
/// becomes a message that can be sent again.
pub fn frames(bytes: &[u8]) {
    fn resent<T: Serialize + DeserializeOwned>(mut framed: &[u8]) {
        let Ok(message) = read_frame::<T>(&mut framed) else { return };
        let once = encode_frame(&message).unwrap();
        assert_eq!(encode_frame(&read_frame::<T>(&mut once.as_slice()).unwrap()).unwrap(), once);
    }
    assert!(read_frame::<Reply>(&mut &*bytes).is_err() || complete_frame(bytes).is_some());
    let framed = [&(bytes.len() as u32).to_le_bytes(), &crc32fast::hash(bytes).to_le_bytes(), bytes].concat();
    [resent::<Reply>, resent::<Request>, resent::<Execution>].iter().for_each(|check| check(&framed));
}

/// An envelope that is read is JSON.
pub fn envelope(bytes: &[u8]) {
    if parse_strict_json::<Envelope>(bytes).is_ok() {
        let text = str::from_utf8(bytes).unwrap().trim_start_matches('\u{feff}');
        assert!(serde_json::from_str::<serde_json::Value>(text).is_ok(), "{text}");
    }
}

/// Each microbenchmark tool's reader yields finite figures with distinct names, or an error.
pub fn microbench(output: &[u8]) {
    use MicrobenchTool::{Criterion, Divan, Go, GoogleBenchmark, Jmh, Libtest, PytestBenchmark, Vitest};
    for kind in [GoogleBenchmark, Jmh, Go, PytestBenchmark, Criterion, Libtest, Divan, Vitest] {
        let figures = read_microbench(kind, &String::from_utf8_lossy(output)).unwrap_or_default().figures;
        let mut names = std::collections::HashSet::new();
        assert!(
            figures.iter().all(|one| one.value.is_finite() && names.insert(&one.name)),
            "{}",
            output.escape_ascii()
        );
    }
}
