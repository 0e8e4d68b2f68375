"""What every benchmark prints: the hardware, and Markdown tables."""

import os
import platform
from pathlib import Path


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.partition(": ")[2] for line in lines if "model name" in line), "")
    return (
        f"{name or platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    )


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    print("|---" * len(columns) + "|", flush=True)


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
