"""Seeded damage to JSON documents that keeps them JSON, so that it reaches the code behind the parser."""

import json
import os
import random
import re

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
"""Multiplies the number of examples. The first examples are the same at every setting."""

_ODD = [None, True, False, 0, -1, 1.5, "", "main", "\0", "\ud800", [], [None, {}], {}, {"type": []}]
_LITERALS = [
    *("1e999", "NaN", str(2**64), "-" + "9" * 400, "9" * 4300, "9" * 5000),
    *("[" * depth + "]" * depth for depth in (300, 900, 5000)),
    *('{"content":' * depth + "0" + "}" * depth for depth in (300, 900)),
]
"""What a parser takes, or nearly takes, and `json.dumps` does not write."""
_TAILS = ["\0", "\ud83d", "\x1b[2J\n", "/../..", "x" * 5000]
_ID = re.compile(r"(^|_)id$|Id$")


def seeded(seed, examples):
    """One generator for each example."""
    return (random.Random(f"{seed} {number}") for number in range(examples * ROUNDS))


def places(value):
    """Every container in a JSON value, once with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def damaged(document, rng):
    """A copy with up to four injuries. Write it out with `dumps`."""
    document = _copy(document)
    for _ in range(rng.randint(1, 4)):
        if spots := list(places(document)):
            rng.choice(_INJURIES)(spots, rng)
    return document


def dumps(value):
    return re.sub(r'"@literal (\d+)"', lambda found: _LITERALS[int(found[1])], json.dumps(value)).encode()


def _copy(value):
    return json.loads(json.dumps(value))


def _of_type(spots, kind):
    return [(holder, key) for holder, key in spots if isinstance(holder[key], kind)] or spots


def _retype(spots, rng):
    holder, key = rng.choice(spots)
    holder[key] = _copy(rng.choice(_ODD))


def _remove(spots, rng):
    holder, key = rng.choice(spots)
    del holder[key]


def _inflate(spots, rng):
    holder, key = rng.choice(rng.choice([spots, _of_type(spots, int)]))
    holder[key] = f"@literal {rng.randrange(len(_LITERALS))}"


def _extend(spots, rng):
    holder, key = rng.choice(_of_type(spots, str))
    holder[key] = f"{holder[key]}{rng.choice(_TAILS)}"


def _confuse_ids(spots, rng):
    """One id takes another's value, once or everywhere, which makes duplicates and cycles."""
    ids = [(holder, key) for holder, key in spots if _ID.search(str(key))] or spots
    (holder, key), (other, other_key) = rng.choice(ids), rng.choice(ids)
    old, new = holder[key], rng.choice(["main", *[_copy(other[other_key])] * 4])
    for each, name in rng.choice([[(holder, key)], [(h, k) for h, k in ids if h[k] == old]]):
        each[name] = _copy(new)


def _repeat_or_move(spots, rng):
    holder, key = rng.choice([spot for spot in spots if isinstance(spot[0], list)] or spots)
    if isinstance(holder, list):
        item = holder.pop(key) if rng.random() < 0.5 else _copy(holder[key])
        holder.insert(rng.randint(0, len(holder)), item)


_INJURIES = [_retype, _remove, _inflate, _extend, _confuse_ids, _repeat_or_move]
