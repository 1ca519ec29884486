//! Which of several equal hubs is in use, and when to leave it.
//!
//! A call that fails moves the client on to the next hub. A frozen hub fails no call, and a call that waits for news
//! cannot tell it from a quiet one. So while calls are unanswered their hub's `/health` is asked now and then, and they
//! are given up only if it fails and another hub's passes: a slow network, which slows them all, interrupts nothing.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};

use crate::address::Address;

/// How long a call that should be answered at once may take before its hub is checked.
const CHECK_PROMPT: Duration = Duration::from_millis(500);
/// The same for a call that takes long by nature. It is what an idle worker costs its hub.
const CHECK_LENGTHY: Duration = Duration::from_secs(5);
/// The time that a hub has to pass a check.
const CHECK_TIME: Duration = Duration::from_millis(1500);

pub(crate) struct Hubs {
    members: Vec<Member>,
    /// Their URLs, with commas between.
    pub urls: String,
    /// The hub in use is this, modulo their number. It only rises, so that news of an earlier turn moves nothing.
    turn: watch::Sender<usize>,
}

struct Member {
    address: Address,
    /// When its last check began. All the calls at one hub share their checks.
    checked_at: Mutex<Option<Instant>>,
    deserted: Notify,
}

/// One try's way to one hub.
#[derive(Clone)]
pub(crate) struct Contact {
    hubs: Arc<Hubs>,
    pub index: usize,
    /// Whether every other hub has failed this call.
    pub is_last: bool,
    turn: usize,
    check_after: Duration,
}

impl Hubs {
    /// Starts with the first of `addresses`, which must not be empty.
    pub fn new(addresses: Vec<Address>) -> Arc<Self> {
        let urls = addresses.iter().map(|address| address.url.as_str()).collect::<Vec<_>>().join(",");
        let member = |address| Member { address, checked_at: Mutex::new(None), deserted: Notify::new() };
        Arc::new(Self { members: addresses.into_iter().map(member).collect(), urls, turn: watch::Sender::new(0) })
    }

    pub fn addresses(&self) -> impl ExactSizeIterator<Item = &Address> {
        self.members.iter().map(|member| &member.address)
    }

    pub fn in_use(&self) -> &Address {
        &self.members[*self.turn.borrow() % self.members.len()].address
    }

    /// The hub in use, or else the first after it that is not among the `tried`, which must leave one.
    pub fn contact(self: &Arc<Self>, tried: &[usize]) -> Contact {
        let (turn, count) = (*self.turn.borrow(), self.members.len());
        let index = (turn..turn + count).map(|turn| turn % count).find(|index| !tried.contains(index));
        let (index, is_last) = (index.unwrap_or(turn % count), tried.len() + 1 >= count);
        Contact { hubs: Arc::clone(self), index, is_last, turn, check_after: CHECK_PROMPT }
    }

    /// A hub that passes a check, if the one at `index` does not.
    async fn better_than(&self, index: usize) -> Option<usize> {
        let mut own = pin!(self.members[index].is_healthy());
        let first_look = timeout(CHECK_TIME, &mut own).await;
        if first_look == Ok(true) {
            return None;
        }
        let check = |other: usize| async move { self.members[other].is_healthy().await.then_some(other) };
        let others: FuturesUnordered<_> = (0..self.members.len()).filter(|&other| other != index).map(check).collect();
        let mut healthy = others.filter_map(std::future::ready);
        tokio::select! {
            biased;
            true = own, if first_look.is_err() => None,
            other = timeout(CHECK_TIME, healthy.next()) => other.ok().flatten(),
        }
    }
}

impl Member {
    async fn is_healthy(&self) -> bool {
        let Address { url, http } = &self.address;
        let Ok(response) = http.get(format!("{url}/health")).send().await else { return false };
        response.status().is_success()
    }

    /// Whether no check has begun for `interval`. If so, the caller makes one.
    fn take_check(&self, interval: Duration) -> bool {
        let mut checked_at = self.checked_at.lock();
        let due = checked_at.is_none_or(|time| time.elapsed() >= interval);
        if due {
            *checked_at = Some(Instant::now());
        }
        due
    }
}

impl Contact {
    fn member(&self) -> &Member {
        &self.hubs.members[self.index]
    }

    pub fn address(&self) -> &Address {
        &self.member().address
    }

    /// Marks the call as one that takes long by nature: a wait, a stream of events or an upload.
    pub fn lengthy(self) -> Self {
        Self { check_after: CHECK_LENGTHY, ..self }
    }

    /// Moves on to the next hub, unless another call has done so since this one began.
    pub fn failed(&self) {
        self.hubs.turn.send_if_modified(|turn| {
            let is_news = *turn == self.turn && *turn % self.hubs.members.len() == self.index;
            if is_news {
                *turn += 1;
                // The calls that are still at this hub wake up, and the first of them checks it.
                *self.member().checked_at.lock() = None;
            }
            is_news
        });
    }

    /// Ends once this hub has failed a check that another has passed. That other is then in use.
    pub async fn deserted(&self) {
        let count = self.hubs.members.len();
        if count == 1 {
            return pending().await;
        }
        let checking = async {
            let mut turns = self.hubs.turn.subscribe();
            let better = loop {
                let _ = timeout(self.check_after, turns.changed()).await;
                if self.member().take_check(self.check_after)
                    && let Some(better) = self.hubs.better_than(self.index).await
                {
                    break better;
                }
            };
            self.hubs.turn.send_if_modified(|turn| {
                let is_in_use = *turn % count == self.index;
                if is_in_use {
                    *turn += (better + count - self.index) % count;
                }
                is_in_use
            });
            self.member().deserted.notify_waiters();
        };
        tokio::select! {
            biased;
            () = self.member().deserted.notified() => {}
            // Boxed, so that a call to a lone hub does not carry room for checks.
            () = Box::pin(checking) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn three() -> Arc<Hubs> {
        Hubs::new(Address::list("http://a, http://b/,http://A:80,http://c", None).unwrap())
    }

    #[test]
    fn calls_that_fail_together_move_on_by_one_hub() {
        let hubs = three();
        assert_eq!(hubs.urls, "http://a,http://b,http://c");
        [(); 5].map(|()| hubs.contact(&[])).iter().for_each(Contact::failed);
        assert_eq!(hubs.in_use().url, "http://b");
    }

    #[test]
    fn late_failure_does_not_unseat_a_hub_that_is_in_use_again() {
        let hubs = three();
        let late = hubs.contact(&[]);
        (0..3).for_each(|_| hubs.contact(&[]).failed());
        late.failed();
        assert_eq!(hubs.in_use().url, "http://a");
    }

    #[test]
    fn failure_at_a_hub_that_is_not_in_use_moves_nothing() {
        let hubs = three();
        let elsewhere = hubs.contact(&[0]);
        elsewhere.failed();
        assert_eq!((elsewhere.address().url.as_str(), hubs.in_use().url.as_str()), ("http://b", "http://a"));
    }
}
