//! The two timelines. Deadlines run on the wall clock. Claims, attempts and leases run on served time, which stands
//! still while no hub is serving, so that a restart or a laptop's sleep costs a healthy worker nothing.

use std::fmt;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// A length of time, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span(pub i64);

impl Span {
    pub const ZERO: Self = Self(0);

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds * 1000)
    }

    pub const fn days(days: i64) -> Self {
        Self::seconds(days * 86_400)
    }

    pub fn as_seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    pub fn times(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as i64)
    }

    /// This span doubled `times` times, up to `cap`.
    pub fn doubled(self, times: u32, cap: Self) -> Self {
        Self(self.0.saturating_mul(1 << times.min(32))).min(cap)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} s", self.as_seconds())
    }
}

macro_rules! timeline {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl Add<Span> for $name {
            type Output = Self;

            fn add(self, span: Span) -> Self {
                Self(self.0.saturating_add(span.0))
            }
        }

        impl Sub<Span> for $name {
            type Output = Self;

            fn sub(self, span: Span) -> Self {
                Self(self.0.saturating_sub(span.0))
            }
        }

        impl Sub for $name {
            type Output = Span;

            fn sub(self, earlier: Self) -> Span {
                Span(self.0.saturating_sub(earlier.0))
            }
        }
    };
}

timeline!(
    /// Wall-clock time, in milliseconds since 1970.
    Time
);
timeline!(
    /// The milliseconds in which some hub was serving.
    Served
);

impl Time {
    /// In the form of RFC 3339.
    pub fn in_utc(self) -> String {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX).to_string()
    }
}

/// One moment on both timelines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Now {
    pub wall: Time,
    pub served: Served,
}

/// The last moment that a store kept, from which it derives served time. It lasts across restarts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock(pub Now);

impl Clock {
    /// While any claim or lease is held, a serving hub runs a command at least this often.
    pub const TICK: Span = Span(250);
    /// A longer silence is therefore an outage.
    const OUTAGE: Span = Span(750);

    /// Whether `later` is far enough on to be kept in its place. Keeping every moment would cost a write each.
    pub fn is_behind(self, later: Now) -> bool {
        (later.wall - self.0.wall).0.abs() >= 100
    }

    /// The clock at `wall`. An outage counts as one tick, so that served time still moves on a very slow disk.
    #[must_use]
    pub fn advanced(self, wall: Time) -> Self {
        let gap = wall - self.0.wall;
        let served = if gap > Self::OUTAGE { Self::TICK } else { gap.max(Span::ZERO) };
        Self(Now { wall, served: self.0.served + served })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn served_time_skips_outages_and_never_runs_back() {
        let clock = Clock::default().advanced(Time(200));
        assert_eq!(clock.0.served, Served(200));
        let clock = clock.advanced(Time(3_600_000));
        assert_eq!(clock.0.served, Served(450));
        let clock = clock.advanced(Time(1000));
        assert_eq!(clock.0, Now { wall: Time(1000), served: Served(450) });
    }
}
