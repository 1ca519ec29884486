"""CrewAI as a client and as a server."""

import json

COUNT = """errandry work count --output json -- echo '{"count": 3}' &"""
# The same agent, with each way of hearing of a task and of using its answer.
VARIATIONS = """
import os
from manager import Agent, A2AClientConfig, Task, shout
from crewai.a2a.updates import PollingConfig, StreamingConfig

for name in ["shout", "count"]:
    for updates, trusts in [(StreamingConfig(), False), (StreamingConfig(), True), (PollingConfig(interval=0.05), False)]:
        endpoint = str(shout.endpoint).replace("shout", name)
        other = A2AClientConfig(endpoint=endpoint, auth=shout.auth, updates=updates, trust_remote_completion_status=trusts)
        agent = Agent(role="Manager", goal="Count", backstory="You delegate.", llm="gpt-5-mini", a2a=other)
        answer = agent.execute_task(Task(description="Go.", expected_output="Words", agent=agent))
        print("ANSWER", answer)
"""


def test_the_answer_reaches_a_crews_model_and_a_crews_agent_takes_tasks(reader, model):
    calling, serving = reader.open("crewai", "crewai")

    def manage(request):
        seen = next((it for it in ["FRESH BREAD", '{\\"count\\": 3}'] if it in request.prompt), None)
        if "fresh bread" in request.prompt:
            return json.dumps({"is_a2a": False, "message": f"saw {seen}", "a2a_ids": []})
        name = "count" if "/agents/count/" in request.prompt else "shout"
        return json.dumps({"is_a2a": True, "message": "fresh bread", "a2a_ids": [f"{reader.url}/agents/{name}/"]})

    model.script = manage
    (reader.home / "variations.py").write_text(VARIATIONS)
    printed = reader.type(f"{COUNT}\n{calling.replace('manager.py', 'variations.py')}")
    assert "saw FRESH BREAD" in printed.split("ANSWER")[0]
    answers = [line.removeprefix("ANSWER ") for line in printed.splitlines() if line.startswith("ANSWER")]
    quoted = 'saw {\\"count\\": 3}'
    assert answers == ["saw FRESH BREAD", "FRESH BREAD", "saw FRESH BREAD", quoted, '{"count": 3}', quoted]

    model.script = lambda _: "Rise with us"
    assert reader.type(serving) == "Rise with us"
