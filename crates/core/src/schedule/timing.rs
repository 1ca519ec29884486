//! When a schedule is due. The rules of a time zone come from the system, or else from a copy in the program.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::{Code, Refusal, Span, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    Cron { pattern: String, zone: String },
    Every(Span),
}

pub(super) enum Times {
    Cron(Box<Cron>, TimeZone),
    /// Counted from that time.
    Every(Span, Time),
}

impl Timing {
    pub(super) fn times(&self, from: Time) -> Result<Times, Refusal> {
        let (pattern, zone) = match self {
            Self::Every(span) => return Ok(Times::Every(*span, from)),
            Self::Cron { pattern, zone } => (pattern, zone),
        };
        // A time with no `*` in its hour or minute then runs once on both nights of a clock change.
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let cron = parser.parse(pattern).map_err(|error| {
            Code::Invalid
                .because(format!("cron: {pattern:?} is not valid: {error}"))
                .suggest("give the minute, hour, day, month and weekday, such as \"0 2 * * *\"")
        })?;
        let zone = TimeZone::get(zone).ok().filter(|found| !found.is_unknown()).ok_or_else(|| {
            Code::Invalid
                .because(format!("time_zone: there is no zone named {zone:?}"))
                .suggest("give its IANA name, such as \"Europe/Helsinki\"")
        })?;
        Ok(Times::Cron(Box::new(cron), zone))
    }
}

impl Times {
    pub fn after(&self, time: Time) -> Option<Time> {
        match self {
            Self::Every(span, from) => Some(time + *span - Span((time - *from).0.rem_euclid(span.0.max(1)))),
            Self::Cron(cron, zone) => {
                let start = Timestamp::from_second(time.0.div_euclid(1000)).ok()?.to_zoned_datetime(zone.clone());
                Some(Time(cron.find_next_occurrence(&start, false).ok()?.timestamp().as_millisecond()))
            }
        }
    }

    /// The last of them up to `end`, given that `first` is one. It takes a few steps, however many lie between.
    pub fn last_until(&self, first: Time, end: Time) -> Time {
        let next = |time| self.after(time).filter(|next| *next <= end);
        let (mut last, mut none_after) = (first, end);
        while let Some(following) = next(last) {
            let middle = following + Span((none_after - following).0 / 2);
            match next(middle) {
                Some(later) => last = later,
                None => (last, none_after) = (following, middle),
            }
        }
        last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Time {
        Time(text.parse::<Timestamp>().unwrap().as_millisecond())
    }

    fn times(pattern: &str) -> Times {
        Timing::Cron { pattern: pattern.into(), zone: "Europe/Helsinki".into() }.times(Time(0)).unwrap()
    }

    fn first_three(pattern: &str, from: &str) -> Vec<String> {
        let times = times(pattern);
        std::iter::successors(Some(at(from)), |time| times.after(*time)).skip(1).take(3).map(Time::in_utc).collect()
    }

    #[test]
    fn a_fixed_time_comes_once_on_both_nights_of_a_clock_change() {
        // In Helsinki 03:30 is left out on 28 March 2027, and comes twice on 31 October.
        let spring = first_three("30 3 * * *", "2027-03-26T12:00:00Z");
        assert_eq!(spring, ["2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]);
        let autumn = first_three("30 3,15 * * *", "2027-10-30T13:00:00Z");
        assert_eq!(autumn, ["2027-10-31T00:30:00Z", "2027-10-31T13:30:00Z", "2027-11-01T01:30:00Z"]);
        assert_eq!(times("30 3 * * *").after(at("2027-10-31T01:10:00Z")), Some(at("2027-11-01T01:30:00Z")));
    }

    #[test]
    fn the_last_of_many_times_is_found() {
        let (first, end) = (at("2027-01-01T00:00:00Z"), at("2031-06-05T10:20:30.5Z"));
        assert_eq!(times("* * * * * *").last_until(first, end), at("2031-06-05T10:20:30Z"));
        assert_eq!(times("* * * 1 *").last_until(first, end), at("2031-01-31T21:59:00Z"));
        assert_eq!(Times::Every(Span(7), Time(3)).last_until(Time(10), Time(100)), Time(94));
        assert_eq!(Times::Every(Span(7), Time(3)).last_until(Time(10), Time(16)), Time(10));
    }
}
