//! Small values that an agent keeps on the hub.

use super::unknown;
use crate::policy::STATE_KEYS;
use crate::tx::Reads;
use crate::{Caller, Code, Json, Name, Result, Step};

pub fn get_state(reads: &mut dyn Reads, caller: &Caller, name: &Name, key: &str) -> Result<Json> {
    caller.require_self(name, "read its state")?;
    reads.state(name, key)?.ok_or_else(|| Code::NotFound.because(format!("{name} keeps nothing under {key:?}")).into())
}

/// Sets a value, or with `None` deletes it.
pub fn put_state(step: &mut Step<'_>, caller: &Caller, name: &Name, key: &str, value: Option<&Json>) -> Result<()> {
    caller.require_self(name, "change its state")?;
    if step.tx.lock_agent(name)?.is_none() {
        return Err(unknown(step.tx, caller, name));
    }
    if value.is_some() && step.tx.state(name, key)?.is_none() && step.tx.count_state(name)? >= STATE_KEYS {
        return Code::LimitExceeded
            .because(format!("{name} already keeps {STATE_KEYS} state keys, which is the limit"))
            .suggest("delete some")
            .into();
    }
    Ok(step.tx.put_state(name, key, value)?)
}
