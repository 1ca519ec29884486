"""Has every reviewer read the diff on stdin, and prints what each says or why it has not."""

import sys

import errandry

PROMPT = "Review this diff. List only real faults, the worst first.\n\n"

client = errandry.Client()
# By name, so that one that is still starting is waited for.
reviewers = [agent.name for agent in client.agents(can="review")]
reviews = client.fan_out(reviewers, PROMPT + sys.stdin.read(), deadline_seconds=180, max_retries=1)

for name, review in reviews.outputs.items():
    print(f"## {name}\n\n{review}")
for name, error in reviews.errors.items():
    print(f"## {name}\n\nNo review: {error.message}\n")
sys.exit(reviews.status != "complete")
