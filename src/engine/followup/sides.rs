//! The sides that follow-up work adds to a plan.

use std::path::PathBuf;

use journal::{Plan, Side, SideId};

use crate::store::RunFolder;

pub struct NewSides<'a> {
    plan: &'a Plan,
    folder: &'a RunFolder,
    pub added: Vec<Side>,
}

impl<'a> NewSides<'a> {
    pub fn new(plan: &'a Plan, folder: &'a RunFolder) -> Self {
        Self { plan, folder, added: Vec::new() }
    }

    /// The top of a side's checkout.
    pub fn root(&self, side: SideId) -> PathBuf {
        self.plan.sides.get(side.0).map_or_else(|| self.folder.checkout(side), |known| known.root().into())
    }

    /// The side that has the same source as `wanted`. If the plan has none, `wanted` is added, with a
    /// checkout of its own.
    pub fn find_or_add(&mut self, wanted: &Side) -> SideId {
        fn source(side: &Side) -> Option<(&str, bool)> {
            side.checkout.as_ref().map(|checkout| (checkout.commit.as_str(), checkout.dirty))
        }
        if let Some(known) = self.plan.side_ids().find(|&id| source(&self.plan.sides[id]) == source(wanted)) {
            return known;
        }
        let id = SideId(self.plan.sides.len() + self.added.len());
        self.added.push(wanted.moved(&self.folder.checkout(id)));
        id
    }
}
