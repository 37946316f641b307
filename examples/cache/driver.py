"""A cache, and the driver that binds it to Cache.tla:

    lockstep conform Cache.tla --driver "python3 driver.py"
"""
import json
import sys
from collections import OrderedDict


class Cache:
    def __init__(self, capacity):
        self.capacity = capacity
        self.entries = OrderedDict()

    def put(self, key, value):
        self.entries[key] = value
        self.entries.move_to_end(key)
        if len(self.entries) > self.capacity:
            self.entries.popitem(last=False)

    def get(self, key):
        if key in self.entries:
            self.entries.move_to_end(key)
        return self.entries.get(key)

    def delete(self, key):
        self.entries.pop(key, None)


ACTIONS = {
    "Put": lambda cache, k, v: cache.put(k, v),
    "Get": lambda cache, k: cache.get(k),
    "Delete": lambda cache, k: cache.delete(k),
}

for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "reset":
        cache = Cache(capacity=3)
    else:
        ACTIONS[request["action"]](cache, **request["args"])
    state = {"order": list(cache.entries), "stored": cache.entries}
    print(json.dumps({"state": state}), flush=True)
