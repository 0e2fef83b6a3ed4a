//! Where a piece of output came from.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
    /// From a process that outlived its job. It is logged, and nothing more.
    Lingering,
}
