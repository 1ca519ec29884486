//! Each caller's rate, and each attempt's usage.

use std::num::NonZeroU32;

use errandry_client::api::{Json, Task};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use serde_json::{Value, json};

use crate::{Config, Failure, Job};

pub(crate) struct Meter {
    rate: Option<(NonZeroU32, DefaultKeyedRateLimiter<String>)>,
}

impl Meter {
    pub fn new(config: &Config) -> Self {
        let rate = NonZeroU32::new(config.limits.tasks_per_minute);
        Self { rate: rate.map(|rate| (rate, RateLimiter::keyed(Quota::per_minute(rate)))) }
    }

    /// A task counts once, however many attempts it takes.
    pub fn admit(&self, task: &Task) -> Result<(), Failure> {
        let Some((rate, limiter)) = self.rate.as_ref().filter(|_| task.attempt == 1) else { return Ok(()) };
        limiter.check_key(&task.from.to_ascii_lowercase()).map_err(|refusal| {
            let seconds = refusal.wait_time_from(limiter.clock().now()).as_secs_f64().ceil();
            let message = format!("{} has sent this agent over {rate} tasks a minute", task.from);
            Failure::new("RateLimitError", message, format!("Wait {seconds} s, or raise limits.tasks_per_minute."))
        })
    }

    /// The attempt's `usage`, if it has any.
    pub fn usage(job: &Job<'_>) -> Option<Json> {
        let mut usage = Self::tokens(job);
        if let Some(count) = job.results.get() {
            usage.get_or_insert_default()["results"] = json!(count);
        }
        usage.map(Into::into)
    }

    /// What the job's model calls have cost.
    fn tokens(job: &Job<'_>) -> Option<Value> {
        let (model, used) = (job.runtime.model.as_ref().ok()?, job.usage());
        if used.model_calls == 0 {
            return None;
        }
        let mut usage = json!(used);
        (usage["total_tokens"], usage["model"]) = (json!(used.input_tokens + used.output_tokens), json!(model.name()));
        Some(usage)
    }
}
