"""A process with effects. Its carrier is simulated: a journal that every call appends to."""

import asyncio
import os
from pathlib import Path

from pydantic import BaseModel

from stepsign import LiveCase, Process

HALF_CALL_SECONDS = 0.15
SLOW_SECONDS = 3

freight = Process("freight", title="Freight")


class Load(BaseModel):
    order: int
    slow: bool


class Receipt(BaseModel):
    reference: str


async def slow_answer() -> None:
    """It outlasts any outage, and so its lease."""
    while True:
        waiting = await asyncio.to_thread(Path("outage").exists)
        await asyncio.sleep(0.1 if waiting else SLOW_SECONDS)
        if not waiting:
            return


async def call(case: LiveCase, name: str, key: str) -> Receipt:
    """Takes effect halfway, so that a kill can fall on either side."""

    def write(phase: str) -> None:
        with Path("journal").open("a") as journal:
            journal.write(f"{os.environ['SERVER']} {case[load].order} {name} {key} {phase}\n")

    write("began")
    if name == "hold" and case[load].slow:
        await slow_answer()
    await asyncio.sleep(HALF_CALL_SECONDS)
    write("happened")
    await asyncio.sleep(HALF_CALL_SECONDS)
    write("ended")
    return Receipt(reference=key)


async def release(case: LiveCase, key: str, held: Receipt | None) -> None:
    await call(case, "release", key)


load = freight.ask("load", Load)


@freight.effect("hold", undo=release, timeout=300)
async def hold(case: LiveCase, key: str) -> Receipt:
    return await call(case, "hold", key)


@freight.effect("charge", repeatable=False)
async def charge(case: LiveCase, key: str) -> Receipt:
    return await call(case, "charge", key)
