//! A task's patch, read in pieces.

use errandry_api::Task;
use errandry_hub::{Result, Session};
use serde_json::Value;

use super::{CONTENT_BYTES, add_more, prefix};
use crate::arguments::invalid;
use crate::resources;

pub fn advice(task: &str) -> String {
    format!(
        "For the diff, call get_task with task_id {task} and part diff. `errandry task apply {task}` puts it into your files."
    )
}

/// Adds as much as fits one reply, from the byte `offset` on.
pub async fn add(session: &Session, view: &mut Value, task: &Task, offset: usize) -> Result<()> {
    let Some(patch) = task.patch() else {
        return Err(match &task.changes {
            Some(changes) => invalid(
                "the diff holds a secret or is too large, and is not stored",
                format!("it is in the branch {}", changes.branch),
            ),
            None if task.last_steps.len() > 1 => invalid(
                format!(
                    "the plan's changes are those of several steps: {}",
                    super::clip(&task.last_steps.join(", "), 500)
                ),
                "pass the task_id of each; `errandry task diff` prints them as one",
            ),
            None if task.branches.is_empty() => {
                invalid("the task has no changes", "get_task without part shows its state")
            }
            None => invalid("each branch of a fan-out has its own diff", "pass the task_id of a branch"),
        });
    };
    let (file, bytes) = resources::range(session, &patch, offset, CONTENT_BYTES).await?;
    let is_last = offset.saturating_add(bytes.len()) as u64 >= file.size;
    let text = text_of(&bytes, is_last);
    let piece = prefix(&text, CONTENT_BYTES);
    view["diff"] = piece.into();
    let end = offset.saturating_add(piece.len());
    if (end as u64) < file.size {
        add_more(view, format!("The diff is cut. Call get_task with task_id {}, part diff and offset {end}.", task.id));
        view["next_offset"] = end.into();
    }
    Ok(())
}

/// Each byte that is not UTF-8 becomes `?`, so that offsets hold. A character that may be cut off is left for the next piece.
fn text_of(bytes: &[u8], is_last: bool) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        if is_last || text.len() + chunk.invalid().len() < bytes.len() {
            text += &"?".repeat(chunk.invalid().len());
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::text_of;

    #[test]
    fn other_encodings_keep_their_length_and_a_cut_character_waits() {
        assert_eq!([text_of(b"caf\xe9 \xc3", false), text_of(b"caf\xe9", true)], ["caf? ", "caf?"]);
    }
}
