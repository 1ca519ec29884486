//! Schedules, which are the operator's.

use errandry_api::{Schedule, ScheduleStart, ScheduleUpdate, Task};
use reqwest::Method;

use crate::request::fresh_key;
use crate::{Client, Result};

impl Client {
    /// Adds a schedule, or changes the fields that are given.
    pub async fn put_schedule(&self, name: &str, update: &ScheduleUpdate) -> Result<Schedule> {
        self.request(Method::PUT, &["v1", "schedules", name])?.json(update)?.reply().await
    }

    pub async fn schedule(&self, name: &str) -> Result<Schedule> {
        self.request(Method::GET, &["v1", "schedules", name])?.reply().await
    }

    pub async fn schedules(&self) -> Result<Vec<Schedule>> {
        self.every_page(&["v1", "schedules"], |after| [("after", after)]).await
    }

    /// Starts a run now, beside the planned ones.
    pub async fn run_schedule(&self, name: &str) -> Result<Task> {
        let start = ScheduleStart { key: Some(fresh_key()) };
        self.request(Method::POST, &["v1", "schedules", name, "run"])?.json(&start)?.reply().await
    }

    /// A run that is under way goes on.
    pub async fn remove_schedule(&self, name: &str) -> Result<()> {
        self.request(Method::DELETE, &["v1", "schedules", name])?.delete().await
    }
}
