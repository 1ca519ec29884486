"""Why a call did not succeed, and how a handler says that its task has not."""

from ._records import Problem, Task


class Error(Exception):
    """Any error of a call to a hub."""


class Misconfigured(Error, ValueError):
    """An address, a token, a name or a value cannot be used at all."""


class Unreachable(Error):
    """No answer came, so a write may or may not have taken effect."""


class UnexpectedReply(Error):
    """What answered is not a hub, or its certificate is not trusted."""


class Refused(Error):
    """The hub said no. `code` is stable, and `detail` is for people."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.status = problem.status
        self.code = problem.code
        self.detail = problem.detail
        self.suggestion = problem.suggestion
        self.retry_after_seconds = problem.retry_after_seconds

    def __str__(self) -> str:
        return advised(f"{self.code}: {self.detail}", self.suggestion)


class Unauthorized(Refused):
    """The token is missing, unknown, expired or revoked."""


class Forbidden(Refused):
    """This caller may not do that."""


class NotFound(Refused):
    """There is no such agent, tool, task or the like, or the caller is not party to it."""


class Conflict(Refused):
    """It does not fit what is there, such as a key that belongs to another request."""


class LeaseConflict(Conflict):
    """Others have it, and `holders` names them."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.holders = problem.holders


class Busy(Refused):
    """The hub stayed overloaded, or without its storage, for longer than the client's patience."""


class LeaseLost(Error):
    """The lease expired or was pre-empted, so another may have what it covered."""


class TaskFailed(Error):
    """The task failed or was canceled. `code` says why."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.task = task
        self.code = task.error.code if task.error else task.state

    def __str__(self) -> str:
        error = self.task.error
        cause = advised(f": {error.code}: {error.message}", error.suggestion) if error else ""
        return f"task {self.task.id} {self.task.state}{cause}"


class InputRequired(Error):
    """The task waits for an answer to `question`, which `reply` gives."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.task = task
        self.question = task.question

    def __str__(self) -> str:
        return f"task {self.task.id} asks {self.question!r}. Answer it with `client.reply(error.task, answer)`"


class Failure(Exception):
    """A handler raises it to fail with a code of its own, or with `retryable=False` for good."""

    def __init__(
        self,
        message: str,
        *,
        code: str = "failed",
        retryable: bool = True,
        details: object = None,
        suggestion: str | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable
        self.details = details
        self.suggestion = suggestion


class Defer(Exception):
    """A handler raises it when its agent cannot work just now. It uses no retry, and holds the whole agent back."""

    def __init__(self, message: str, *, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


class Canceled(BaseException):
    """The work is no longer wanted. Like `asyncio.CancelledError`, it passes an `except Exception`."""


def advised(text: str, suggestion: str | None) -> str:
    return f"{text}\nhint: {suggestion}" if suggestion else text


def refusal(problem: Problem) -> Refused:
    if problem.code == "lease_conflict":
        return LeaseConflict(problem)
    if problem.status in (429, 502, 503, 504, 507):
        return Busy(problem)
    if problem.status == 401:
        problem.suggestion = "Give a valid token as `token=` or ERRANDRY_TOKEN. `errandry token create NAME` makes one."
    kinds = {401: Unauthorized, 403: Forbidden, 404: NotFound, 409: Conflict}
    return kinds.get(problem.status, Refused)(problem)
