//! The values that failed work should have produced.
//!
//! Work is submitted late, and perhaps by another thread than the one that recorded it, so its failure cannot be thrown
//! where it happens. Its results are marked as lost instead, as are the results of whatever reads them. Reading a lost
//! value on the host throws, on any thread, until the value is overwritten or freed.

use super::{Access, AddressRange, Mode};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Lost {
    values: Vec<(AddressRange, Error)>,
    /// The first failure that no thread has been told of.
    unreported: Option<Error>,
}

impl Lost {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Fails if work with these accesses would read a lost value.
    pub fn check(&self, accesses: &[Access]) -> Result<()> {
        let is_read =
            |range: AddressRange| accesses.iter().any(|access| access.reads() && access.range.overlaps(range));
        self.values.iter().find(|(range, _)| is_read(*range)).map_or(Ok(()), |(_, cause)| Err(cause.clone()))
    }

    /// Runs work unless an input is lost, and keeps track of what that leaves lost.
    pub fn run(&mut self, accesses: &[Access], work: impl FnOnce() -> Result<()>) {
        let outcome = self
            .check(accesses)
            .and_then(|()| work().inspect_err(|error| _ = self.unreported.get_or_insert_with(|| error.clone())));
        match outcome {
            Ok(()) => self.note_success(accesses),
            Err(cause) => {
                for access in accesses.iter().filter(|access| access.writes()) {
                    self.forget(access.range);
                    self.values.push((access.range, cause.clone()));
                }
            }
        }
    }

    pub fn note_success(&mut self, accesses: &[Access]) {
        accesses.iter().filter(|access| access.mode == Mode::Overwrite).for_each(|access| self.forget(access.range));
    }

    pub fn forget(&mut self, range: AddressRange) {
        let touched: Vec<_> = self.values.extract_if(.., |(lost, _)| lost.overlaps(range)).collect();
        for (lost, cause) in touched {
            self.values.extend(lost.without(range).map(|rest| (rest, cause.clone())));
        }
    }

    pub fn take_unreported(&mut self) -> Result<()> {
        self.unreported.take().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::invalid;
    use crate::queue::fixtures::{A, B, C};
    use crate::queue::range::range;

    #[test]
    fn a_failure_reaches_the_readers_of_its_results_until_they_are_overwritten() {
        let mut lost = Lost::default();
        lost.run(&[Access::overwrite(range(A))], || Err(invalid!("no room")));
        lost.run(&[Access::read(range(A)), Access::overwrite(range(B))], || panic!("its input is lost"));
        lost.run(&[Access::overwrite(range(A))], || Ok(()));

        let read = |bytes| lost.check(&[Access::read(range(bytes))]).map_err(|error| error.to_string());
        assert_eq!([A, B, C].map(read), [Ok(()), Err("no room".into()), Ok(())]);
    }
}
