"""A run to be killed. Usage: voyage.py start|resume [JOB_TO_HANG_IN]

Each job is written to journal.txt as it finishes, which is the record of what really ran.
"""

import operator
import sys
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from graphtutor.storage import open_storage

THREAD = {"configurable": {"thread_id": "voyage"}}
action, *hang_in = sys.argv[1:]


class Voyage(TypedDict):
    done: Annotated[list[str], operator.add]


def work(job):
    if job in hang_in:
        print("hanging", flush=True)
        sys.stdin.read()
        sys.exit("The test ended without killing this process.")
    with Path("journal.txt").open("a", encoding="utf-8") as journal:
        journal.write(f"{job}\n")
    return {"done": [job]}


builder = StateGraph(Voyage)
for name in ("plan", "fuel", "load", "land"):
    builder.add_node(name, lambda state, job=name: work(job))
builder.add_node("jump", lambda state: work(f"jump{len(state['done']) - 2}"))
builder.add_edge(START, "plan").add_edge("plan", "fuel").add_edge("plan", "load")
builder.add_edge(["fuel", "load"], "jump").add_edge("land", END)
builder.add_conditional_edges("jump", lambda s: "land" if "jump3" in s["done"] else "jump", ["jump", "land"])

with open_storage("saved") as storage:
    graph = builder.compile(checkpointer=storage.checkpointer)
    print(*graph.invoke({"done": []} if action == "start" else None, THREAD, durability="sync")["done"])
