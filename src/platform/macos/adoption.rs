//! macOS has neither a subreaper nor a parent-death signal, so its trees are always tracked.

use std::io;

use crate::platform::leftovers::Mark;

#[derive(Clone, Copy)]
pub enum Adoption {}

impl Adoption {
    pub fn offered() -> Option<Self> {
        None
    }

    pub fn take_orphans(self) -> io::Result<()> {
        match self {}
    }

    pub fn bind(self, _: Option<Mark>) -> io::Result<()> {
        match self {}
    }

    pub fn has_mark(self, _: Mark) -> bool {
        match self {}
    }

    pub fn shed_mark(self, _: Mark) {
        match self {}
    }

    pub fn is_marked(self, _: u32, _: Mark) -> bool {
        match self {}
    }
}
