"""LangGraph's own server."""

import json


def test_a_thread_is_remembered_and_an_interrupt_is_a_question(reader):
    [serving] = reader.open("langgraph", "langgraph")
    assert reader.type(serving) == "Turn 1: Hello"
    assert reader.ask("--to booker --thread trip Again")["output"] == "Turn 2: Again"
    assert reader.ask("--to booker Alone")["output"] == "Turn 1: Alone"

    asking = reader.ask("--to booker --thread trip 'Book a table'")
    assert asking["question"] == "Which day?"
    reader.type(f"errandry task reply {asking['id']} Friday")
    done = json.loads(reader.type(f"errandry task wait {asking['id']} --json"))
    assert done["output"] == "Turn 3: Book a table on Friday"
