"""What the hub answers with. The fields are those of the REST interface, and a newer hub may add others."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

T = TypeVar("T")


class Record(BaseModel):
    """A field that this version does not declare is still there, as an attribute."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class Page(Record, Generic[T]):
    items: list[T]
    next: str | None = None


class Identity(Record):
    name: str
    operator: bool


class File(Record):
    id: str
    name: str
    size: int
    media_type: str
    sha256: str


class TaskError(Record):
    code: str
    message: str
    details: Any = None
    suggestion: str | None = None


class Attempt(Record):
    attempt: int
    agent: str
    started_at: datetime
    finished_at: datetime | None = None
    outcome: str | None = None
    error: TaskError | None = None
    usage: Any = None


class Exchange(Record):
    """A question and its reply."""

    question: Any = None
    reply: Any = None


class Progress(Record):
    progress: float | None = None
    message: str | None = None
    step: int | str | None = None
    total_steps: int | None = None


class Artifact(Record):
    id: str
    name: str | None = None
    parts: list[Any]


class Changes(Record):
    """What an agent has changed in its worktree."""

    branch: str
    base: str
    commit: str
    files: int
    insertions: int
    deletions: int


class Worktree(Record):
    folder: str
    check_passed: bool | None = None
    left_out: list[str] = Field(default_factory=list)
    merged: list[str] = Field(default_factory=list)
    history: list[str] = Field(default_factory=list)


class BranchResult(Record):
    name: str
    task: str
    agent: str | None = None
    state: str
    attempt: int = 0
    output: Any = None
    output_omitted: bool = False
    error: TaskError | None = None
    fallback: bool = False
    changes: Changes | None = None
    check_passed: bool | None = None


class Fanout(Record):
    """How a fan-out ended. `status` is "complete", "partial" or "failed"."""

    status: str
    branches: list[BranchResult]
    skipped: list[str]

    @property
    def outputs(self) -> dict[str, Any]:
        """Those of the branches that completed, by name."""
        return {branch.name: branch.output for branch in self.branches if branch.state == "completed"}

    @property
    def errors(self) -> dict[str, TaskError]:
        """Why each of the others has no output."""
        return {branch.name: branch.error for branch in self.branches if branch.error}


class Limits(Record):
    """A budget. Only an agent's has `per_seconds`."""

    tokens: int | None = None
    cost_usd: float | None = None
    runs: int | None = None
    per_seconds: float | None = None


class Spent(Record):
    """`cost_usd` is None if no cost was reported."""

    runs: int
    tokens: int
    cost_usd: float | None = None


class StepResult(Record):
    """A step has no `task` until it starts. It is "queued" while it waits for others, and "canceled" if `skipped`."""

    name: str
    task: str | None = None
    agent: str | None = None
    state: str
    skipped: bool = False
    kept: bool = False
    after: list[str] = Field(default_factory=list)
    when: str = "succeeded"
    approval: bool = False
    attempt: int = 0
    progress: Progress | None = None
    output: Any = None
    output_omitted: bool = False
    error: TaskError | None = None
    fallback: bool = False
    changes: Changes | None = None
    check_passed: bool | None = None
    spent: Spent | None = None
    released_at: datetime | None = None
    finished_at: datetime | None = None


class Plan(Record):
    """How a plan ended. `status` is "complete", "partial" or "failed", and `id` is that of the plan's own task."""

    id: str
    status: str
    error: TaskError | None = None
    steps: list[StepResult]

    @property
    def outputs(self) -> dict[str, Any]:
        """Those of the steps that completed, by name."""
        return {step.name: step.output for step in self.steps if step.state == "completed"}

    @property
    def errors(self) -> dict[str, TaskError]:
        """Those of the steps that started and did not complete, by name."""
        return {step.name: step.error for step in self.steps if step.error and not step.skipped}


class EarlierChanges(Record):
    """What an earlier step of the plan has changed. `patch` is a file's id."""

    step: str
    changes: Changes
    patch: str | None = None
    builds_on: list[str] = Field(default_factory=list)
    history: list[str] = Field(default_factory=list)


class Parent(Record):
    id: str
    attempt: int | None = None


class Task(Record):
    """`state` is "queued", "working" or "input_required", and at last "completed", "failed" or "canceled"."""

    id: str
    state: str
    from_: str = Field(alias="from")
    agent: str | None = None
    to: str | None = None
    can: list[str]
    team: str | None = None
    parent: Parent | None = None
    retry_of: str | None = None
    max_retries: int
    input: Any = None
    tool: str | None = None
    attachments: list[File] = Field(default_factory=list)
    thread: str | None = None
    conversation: str | None = None
    labels: list[str]
    metadata: Any = None
    priority: str
    not_before: datetime | None = None
    budget: Limits | None = None
    spent: Spent | None = None
    costless: list[str] = Field(default_factory=list)
    key: str | None = None
    output: Any = None
    error: TaskError | None = None
    attempt: int
    attempts: list[Attempt]
    claim_seconds: float | None = None
    progress: Progress | None = None
    question: Any = None
    awaits_permission: bool = False
    question_branch: str | None = None
    question_id: str | None = None
    history: list[Exchange]
    checkpoint: Any = None
    artifacts: list[Artifact]
    changes: Changes | None = None
    earlier_changes: list[EarlierChanges] = Field(default_factory=list)
    started_from: str | None = None
    worktree: Worktree | None = None
    usage: Any = None
    children: list[str]
    branches: list[BranchResult] = Field(default_factory=list)
    steps: list[StepResult] = Field(default_factory=list)
    last_steps: list[str] = Field(default_factory=list)
    unattended: bool = False
    dead: bool
    replayed: bool
    created_at: datetime
    deadline_at: datetime | None = None
    finished_at: datetime | None = None
    traceparent: str | None = None
    tracestate: str | None = None


class LogEntry(Record):
    """A piece of a task's log. The next of its `kind` goes on where its `text` ends."""

    id: str
    attempt: int
    kind: str
    text: str
    created_at: datetime


class LogPage(Record):
    items: list[LogEntry]
    next: str | None = None
    ended: bool


class Tool(Record):
    name: str
    description: str | None = None
    input_schema: Any = None
    idempotent: bool = False


class Agent(Record):
    name: str
    description: str | None = None
    capabilities: list[str]
    team: str | None = None
    tools: list[Tool]
    status: str
    online: bool
    paused: bool
    retired: bool = False
    load: int
    budget: Limits | None = None
    spent: Spent | None = None
    over_budget: bool = False
    costless: bool = False
    held_back_until: datetime | None = None
    last_seen_at: datetime | None = None


class UsageTotal(Record):
    """`key` is an agent, a caller or a day."""

    key: str
    tasks: int
    failed: int
    runs: int
    total_tokens: int
    cost_usd: float | None = None


class ScheduleRun(Record):
    """What came of a planned time, or of all those from it `through` another. `skipped` is the reason for that."""

    planned_at: datetime
    through: datetime | None = None
    task: str | None = None
    state: str | None = None
    skipped: str | None = None
    error: TaskError | None = None


class Schedule(Record):
    """Its `runs` are the latest, newest first."""

    name: str
    cron: str | None = None
    time_zone: str | None = None
    every_seconds: float | None = None
    task: dict[str, Any] | None = None
    plan: dict[str, Any] | None = None
    paused: bool
    pause_reason: str | None = None
    retired: bool = False
    next_at: datetime | None = None
    failures: int
    runs: list[ScheduleRun]
    created_at: datetime


class Message(Record):
    id: str
    from_: str = Field(alias="from")
    to: str
    type: str
    payload: Any = None
    thread: str | None = None
    priority: str
    in_reply_to: str | None = None
    attachments: list[File] = Field(default_factory=list)
    created_at: datetime
    read_at: datetime | None = None


class Resource(Record):
    name: str
    capacity: float
    per_agent_limit: float | None = None
    used: float
    available: float


class Holder(Record):
    """A lease that keeps a request out, or has the same paths in another work tree."""

    agent: str | None = None
    lease: str
    resources: dict[str, float] = Field(default_factory=dict)
    paths: list[str] = Field(default_factory=list)
    scope: str | None = None
    reason: str | None = None
    expires_at: datetime | None = None


class Lease(Record):
    id: str
    agent: str
    granted: dict[str, float]
    paths: list[str]
    scope: str | None = None
    fence: int
    other_worktrees: list[Holder] = Field(default_factory=list)
    created_at: datetime
    expires_at: datetime | None = None


class Event(Record):
    """Its `id` is also its cursor."""

    id: str
    type: str
    task: str | None = None
    agent: str | None = None
    data: Any = None
    created_at: datetime


class Problem(Record):
    status: int
    code: str
    detail: str
    suggestion: str | None = None
    retry_after_seconds: float | None = None
    holders: list[Holder] = Field(default_factory=list)


class Token(Record):
    id: str
    token: str


class Acknowledged(Record):
    ids: list[str]


class Cancellations(Record):
    canceled: int


class Held(Record):
    id: str
    attempt: int


class Receipt(Record):
    error: Problem | None = None


class Claims(Record):
    tasks: list[Task]
    results: list[Receipt]
    stale: list[Held] = Field(default_factory=list)
