"""Getting an agent's own token, as `--as` does."""

from ._connection import Connection, get, given, post
from ._errors import Misconfigured, Unauthorized
from ._records import Identity, Token
from ._settings import keep, kept_token, token_file


async def whoami(connection: Connection) -> Identity:
    return await connection.call(Identity, get("whoami"))


async def make_token(connection: Connection, agent: str, seconds: float | None) -> Token:
    return await connection.call(Token, post("agents", agent, "tokens", body=given({"expires_in_seconds": seconds})))


async def become(connection: Connection, agent: str, borrowed_seconds: float | None) -> tuple[Connection, str | None]:
    """A connection that the hub takes for `agent`, and the id of its token if there was no folder to keep that in."""
    caller, own = await whoami(connection), connection.copy()
    if caller.name.lower() == agent.lower():
        return own, None
    if not caller.operator:
        raise Misconfigured(
            f"the token is {caller.name}'s, so it cannot act as {agent}. Give its own or the operator's"
        )
    if not connection.access.token:
        own.acting_as = agent
        return own, None
    file = token_file(connection.access.folder, agent)
    own.token = kept_token(file) if file else None
    try:
        if own.token and (await whoami(own)).name.lower() == agent.lower():
            return own, None
    except Unauthorized:
        pass
    token = await make_token(connection, agent, None if file else borrowed_seconds)
    own.token = token.token
    if file:
        keep(file, token.token)
    return own, None if file else token.id
