"""Splits a batch into micro-batches of similar length, so that little of the work is padding."""

from klueflow.files import Record

# What one more pass through the encoder costs, in tokens.
PASS_COST = {"cpu": 48, "cuda": 2048}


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
