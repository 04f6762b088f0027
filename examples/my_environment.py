"""An environment for `rungs extend --command`: a key is shown once, and opens one of two doors."""

import json
import random
import sys
from typing import Any

SPACES = {"observations": ["gold", "iron", "hall", "doors"], "actions": ["left", "right"]}


def main() -> None:
    key, position = "gold", 0
    for line in sys.stdin:
        request = json.loads(line)
        response: dict[str, Any]
        if request["request"] == "spaces":
            response = SPACES
        elif request["request"] == "reset":
            key, position = random.Random(request["seed"]).choice(["gold", "iron"]), 0
            response = {"observation": key}
        elif position < 3:
            position += 1
            response = {"observation": "doors" if position == 3 else "hall", "reward": 0}
        else:
            is_open = (request["action"] == "left") == (key == "gold")
            response = {"observation": "doors", "reward": int(is_open), "terminated": True}
        print(json.dumps(response), flush=True)


if __name__ == "__main__":
    main()
