//! The progress channel. It carries only lines of one closed form, so nothing private can pass through
//! it, and it is diagnostic: none of it is evidence, and none of it may hold a run up.

mod line;
mod updates;

pub use line::{FILE_NAME, FILE_VARIABLE, LONGEST, Line, PREFIX, Stage, latest_in};
pub use updates::{Subject, TimeEstimate, Update, Updates};
