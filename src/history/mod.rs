//! What a store's runs say together: each run's small summary, an index of those, and the series in them.

pub mod acknowledgement;
pub mod changes;
pub mod hyperfine;
pub mod import;
pub mod index;
mod line;
pub mod markdown;
pub mod measured;
pub mod nights;
pub mod overview;
pub mod page;
mod point;
pub mod project;
pub mod prune;
pub mod references;
pub mod regressions;
pub mod selection;
pub mod series;
pub mod summary;
pub mod text;
pub mod timeline;
