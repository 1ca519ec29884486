//! Fresh ids and jitter, from a seed.

use errandry_core::{Fresh, Time};
use uuid::{Builder, Uuid};

/// Ids are no secret, so a fast generator serves, and a seeded one makes a simulation repeatable.
pub(crate) struct Mint {
    random: fastrand::Rng,
    last: Uuid,
}

impl Mint {
    /// Its ids follow `last`, even if the clock has been set back.
    pub fn new(seed: u64, last: Uuid) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), last }
    }
}

impl Fresh for Mint {
    fn id(&mut self, now: Time) -> Uuid {
        let mut bytes = [0; 10];
        self.random.fill(&mut bytes);
        // Headroom, so that counting up within one millisecond never reaches the variant bits.
        bytes[3] &= 0x7f;
        let id = Builder::from_unix_timestamp_millis(now.0.max(0) as u64, &bytes).into_uuid();
        let following = Uuid::from_u128(self.last.as_u128() + u128::from(self.random.u32(1..)));
        self.last = id.max(following);
        self.last
    }

    fn fraction(&mut self) -> f64 {
        self.random.f64()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_rise_even_when_the_clock_falls() {
        let mut mint = Mint::new(7, Uuid::nil());
        let ids: Vec<_> = [5000, 5000, 5000, 10, 10, 5001].into_iter().map(|now| mint.id(Time(now))).collect();
        assert!(ids.is_sorted_by(|a, b| a < b));
        assert!(ids.iter().all(|id| id.get_version_num() == 7));
    }
}
