//! From a group's layout to its strategy.

use journal::Layout;

use super::blocks::Blocks;
use super::phases::Phases;
use super::rounds::Rounds;
use super::sequential::Sequential;
use super::strategy::{GroupView, Strategy};

pub fn strategy(view: GroupView) -> Box<dyn Strategy> {
    match view.group.layout {
        Layout::Rounds => Box::new(Rounds),
        Layout::Blocks => Box::new(Blocks::new(view)),
        Layout::Sequential => Box::new(Sequential),
        Layout::Phases => Box::new(Phases::new(view)),
    }
}
