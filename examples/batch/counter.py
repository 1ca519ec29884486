"""The worker. Put a model's call in place of the count."""

import errandry


@errandry.worker(concurrency=8, claim_seconds=5)
def counter(claim: errandry.Claim) -> int:
    [file] = claim.task.attachments
    return len(claim.client.download(file).split())


counter.run()
