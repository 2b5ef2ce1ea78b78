//! Reads and writes of a few elements of a buffer that only its device has current.

use tandem_base::Result;

use super::InteropDataBuffer;
use crate::{Device, Side};

/// Copying this many bytes takes no longer than copying one.
const PAGE: usize = 4096;
/// The bytes that could be copied in the time that starting a copy takes.
const LATENCY: usize = 32 << 10;

impl InteropDataBuffer {
    /// The device, if `length` elements should move to or from it alone. Once such copies have cost
    /// as much as one of the whole buffer, it is `None`, so a loop over elements soon runs on the host.
    pub fn holder_of_part(&self, length: usize) -> Result<Option<Device>> {
        let (mut state, whole, part) =
            (self.state.lock(), self.bytes(), length * self.dtype.size());
        let is_worthwhile = whole > PAGE.max(2 * part) && state.spent_on_parts < whole;
        let is_leased = state.check_leases(state.device, true).is_err();
        if !is_worthwhile || is_leased || state.ticks.is_current(Side::Primary) {
            return Ok(None);
        }
        state.wait_for_checks()?;
        state.spent_on_parts += part + LATENCY;
        Ok(Some(state.device))
    }
}
