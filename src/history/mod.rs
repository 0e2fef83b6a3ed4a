//! What a store's runs say together: each run's small summary, an index of those, and the series in them.

pub mod acknowledgement;
pub mod hyperfine;
pub mod import;
pub mod index;
pub mod nights;
pub mod page;
pub mod prune;
pub mod references;
pub mod series;
pub mod summary;
pub mod text;
