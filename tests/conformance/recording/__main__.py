"""Asks a real control plane the cases of each file, and writes its answers into the file.

    python -m tests.conformance.recording tests/data/recorded/fit-1.34.jsonl

No answer passes through podledger. A file's name gives its kind of case and the release that must answer.
"""

import argparse
import json
from pathlib import Path

from tests.conformance.recording.recorders import CannotRecord, answered


def main():
    parser = argparse.ArgumentParser(description="Record real Kubernetes' answers to the cases in each file.")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    for path in parser.parse_args().files:
        before = [json.loads(line) for line in path.read_text().splitlines()]
        try:
            after = answered(path.stem, before)
        except CannotRecord as error:
            parser.error(f"{path}: {error}")
        pairs = list(zip(before, after, strict=True))
        # An answer that is the same keeps its order of keys, and so its line.
        lines = [json.dumps(old if old == new else new, separators=(",", ":")) for old, new in pairs]
        path.write_text("\n".join(lines) + "\n")
        changed = sum(old != new for old, new in pairs)
        print(f"{path}: {len(after)} cases, {changed} with a new answer")


if __name__ == "__main__":
    main()
