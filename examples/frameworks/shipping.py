"""A LangGraph graph. One of its nodes asks another agent, as a child of the task that it is doing."""

from typing import TypedDict

import errandry
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime


class Order(TypedDict, total=False):
    item: str
    kilograms: float
    quote: str


async def weigh(order: Order, runtime: Runtime[errandry.AsyncClient]) -> Order:
    return {"kilograms": float(await runtime.context.ask("shop", f"weigh {order['item']}"))}


def price(order: Order) -> Order:
    return {
        "quote": f"The {order['item']} weighs {order['kilograms']} kg, and ships for {4 + 2 * order['kilograms']} EUR"
    }


graph = StateGraph(Order).add_sequence([weigh, price]).add_edge(START, "weigh").compile()


@errandry.worker(concurrency=8)
async def shipping(wish: str, claim: errandry.AsyncClaim) -> str:
    """Quotes the shipping of an item."""
    order = await graph.ainvoke({"item": wish.split()[-1]}, context=claim.client)
    return str(order["quote"])


shipping.run()
