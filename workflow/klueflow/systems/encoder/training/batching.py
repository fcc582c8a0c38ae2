"""Splits a batch into micro-batches of similar length, so that little of the work is padding."""

import math

from klueflow.base.files import Record

# What one more pass through the encoder costs, in tokens.
PASS_COST = {"cpu": 48, "cuda": 2048, "mps": 2048}
# A longer packed row is no faster, and takes more memory.
PACKED_TOKENS = 1280


def longest_window(feature: Record) -> int:
    return max(map(len, feature["input_ids"]))


def micro_batches(features: list[Record], max_tokens: int, device_type: str) -> list[list[int]]:
    """Indices, in the cheapest groups that hold at most max_tokens (or one example) each."""
    order = sorted(range(len(features)), key=lambda i: longest_window(features[i]))
    costs, cuts = [0], [0]
    for end in range(1, len(order) + 1):
        width, windows = longest_window(features[order[end - 1]]), 0
        options: list[tuple[int, int]] = []
        for start in reversed(range(end)):
            windows += len(features[order[start]]["input_ids"])
            if options and windows * width > max_tokens:
                break
            options.append((costs[start] + windows * width + PASS_COST[device_type], start))
        cost, cut = min(options)
        costs.append(cost)
        cuts.append(cut)
    groups, end = [], len(order)
    while end:
        groups.append(order[cuts[end] : end])
        end = cuts[end]
    return groups


def packed_micro_batches(features: list[Record], max_tokens: int) -> list[list[int]]:
    """The same for windows that lie end to end: few groups, of about equal size."""
    sizes = [sum(map(len, feature["input_ids"])) for feature in features]
    even = sum(sizes) / math.ceil(sum(sizes) / min(max_tokens, PACKED_TOKENS))
    groups: list[list[int]] = []
    held = 0
    for index in sorted(range(len(features)), key=sizes.__getitem__):
        if not groups or held >= even or held + sizes[index] > max_tokens:
            groups.append([])
            held = 0
        groups[-1].append(index)
        held += sizes[index]
    return groups
