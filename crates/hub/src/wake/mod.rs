//! Turning the effects of a commit into wake-ups. Nobody polls.

mod alarm;
mod claimers;
mod topics;

use std::sync::Arc;

pub(crate) use claimers::Claimer;
use errandry_core::{Effects, Wake};
pub(crate) use topics::{Topic, Watch};

use crate::credentials::Credentials;

/// All that must hear of a commit.
#[derive(Default)]
pub(crate) struct Wakers {
    pub topics: Arc<topics::Topics>,
    pub claimers: Arc<claimers::Claimers>,
    pub alarm: alarm::Alarm,
    pub credentials: Credentials,
}

impl Wakers {
    pub fn release(&self, effects: Effects) {
        for wake in effects.wakes {
            match wake {
                Wake::Ready(route) => self.claimers.offer_task(route),
                Wake::Room(name) => self.claimers.offer_room(&name),
                Wake::Revoked(name, instance) => self.topics.wake(&Topic::Instance(name, instance)),
                Wake::Settled(id) => self.topics.wake(&Topic::Task(id)),
                Wake::Timer(time) => self.alarm.set(time),
                Wake::Log => self.topics.wake(&Topic::Log),
                Wake::Tree(root) => self.topics.wake(&Topic::Tree(root)),
                Wake::Party(name) => self.topics.wake(&Topic::Party(name)),
                Wake::Feeds => self.topics.wake_feeds(),
                Wake::Agent(name) => {
                    self.credentials.forget(&name);
                    self.topics.wake(&Topic::Agent(name));
                }
            }
        }
    }
}
