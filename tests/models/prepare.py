"""Fetches, exports or trains real models, and writes each as a case folder. scripts/models runs this."""

import argparse
import importlib
from pathlib import Path

# Each group is the function of that name in this module.
GROUPS = {
    "minilm": "published",
    "piper": "published",
    "resnet18": "exported",
    "distilgpt2": "exported",
    "whisper": "exported",
    "sklearn": "classical",
    "boosted_trees": "classical",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="where the folders go; groups that are already there are kept")
    root = parser.parse_args().root
    for group, module in GROUPS.items():
        done = root / f".{group}.done"
        if not done.exists():
            print(f"preparing {group}", flush=True)
            getattr(importlib.import_module(module), group)(root)
            done.touch()


if __name__ == "__main__":
    main()
