"""After the reply the handler runs again from its top. The checkpoint makes sure that what is approved is what goes out."""

from datetime import UTC, datetime
from pathlib import Path

import errandry


@errandry.worker
def release(version: str, claim: errandry.Claim) -> str:
    """Drafts the notes of a release, and publishes them once its caller agrees."""
    notes = claim.task.checkpoint
    if notes is None:
        notes = f"Release {version}, drafted at {datetime.now(UTC):%H:%M:%S.%f}"
        claim.checkpoint(notes)
    if str(claim.question(f"Publish this? (yes or no)\n\n{notes}")).strip().lower() != "yes":
        raise errandry.Failure("it was not approved", code="not_approved", retryable=False)
    Path("published.txt").write_text(notes)
    return f"Published: {notes}"


release.run()
