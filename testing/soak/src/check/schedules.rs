//! Each planned time of a schedule has one task, or lies in one skip.

use std::collections::BTreeMap;

use errandry_client::api::Timestamp;

use super::Verdict;
use crate::audit::Firing;
use crate::history::Timetable;

impl Verdict {
    pub(super) fn schedule(&mut self, timetable: &Timetable, firings: &[Firing]) {
        let Timetable { name, every_ms, from, until } = *timetable;
        let since = |time: Timestamp| time.as_millisecond() - from.as_millisecond();
        let mut by_turn = BTreeMap::<_, Vec<_>>::new();
        for firing in firings.iter().filter(|firing| firing.schedule == name) {
            let (first, last) = (since(firing.planned_at), since(firing.through));
            let is_planned = 0 < first && first <= last && first % every_ms == 0 && last % every_ms == 0;
            self.require(is_planned && firing.through <= firing.at, "firing", || {
                format!("{firing:?} is not at a time of {timetable:?}")
            });
            (first / every_ms..=last / every_ms).for_each(|turn| by_turn.entry(turn).or_default().push(firing));
        }
        let last = by_turn.keys().copied().fold(since(until) / every_ms, i64::max);
        for turn in 1..=last {
            let firings = by_turn.remove(&turn).unwrap_or_default();
            self.require(firings.len() == 1, "firing", || format!("time {turn} of {timetable:?} has {firings:?}"));
        }
    }
}
