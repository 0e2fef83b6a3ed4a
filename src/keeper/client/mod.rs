//! The supervisor's side: asynchronous handles on keepers.

mod connection;
pub mod once;
mod pool;

pub use connection::{Connection, JobEnvironment};
pub use pool::{BatchResult, KeeperPool};
