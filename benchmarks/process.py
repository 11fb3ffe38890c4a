"""The benchmark's workload: sixteen small forms. Serve it with `stepsign serve`."""

from pydantic import BaseModel

from stepsign import Process


class Line(BaseModel):
    vendor: str
    quantity: int
    note: str


bench = Process("bench", title="Benchmark")
for number in range(1, 17):
    bench.ask(f"step_{number:02}", Line)
