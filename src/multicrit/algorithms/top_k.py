"""The k highest scores, of one list or of each of several."""

import numpy as np

from multicrit.compute import Array, inner_kernel, kernel


def top_k(score: Array, tie: Array, k: int) -> Array:
    """The positions of the k highest scores, best first. Of equal scores the lower `tie` comes first; NaN is last."""
    return top_k_by_group(np.zeros(len(score), np.int32), score, tie, k)[0]


def top_k_by_group(group: Array, score: Array, tie: Array, k: int) -> tuple[Array, Array]:
    """`top_k` of each run of equal numbers in `group`: the positions, and their ranks from 1."""
    return _select(group.astype(np.int32), score.astype(np.float64), tie.astype(np.int64), int(k))


@kernel
def _select(group: Array, score: Array, tie: Array, k: int) -> tuple[Array, Array]:
    """Each group's best so far form a heap with the worst at its root, which is then sorted in place."""
    chosen, rank = np.empty(len(score), np.int64), np.empty(len(score), np.int64)
    first = size = 0
    for position in range(len(score) if k else 0):
        if np.isnan(score[position]):
            score[position] = -np.inf
        if size < k:
            chosen[first + size] = position
            size += 1
            if size == k:
                _heapify(chosen[first:], size, score, tie)
        elif _before(position, chosen[first], score, tie):
            chosen[first] = position
            _sink(chosen[first:], 0, size, score, tie)
        if position + 1 == len(score) or group[position + 1] != group[position]:
            heap = chosen[first:]
            if size < k:
                _heapify(heap, size, score, tie)
            for last in range(size - 1, -1, -1):
                heap[0], heap[last] = heap[last], heap[0]
                _sink(heap, 0, last, score, tie)
                rank[first + last] = last + 1
            first, size = first + size, 0
    return chosen[:first].copy(), rank[:first].copy()


@inner_kernel()
def _before(one: int, other: int, score: Array, tie: Array) -> bool:
    return bool(score[one] > score[other] or (score[one] == score[other] and tie[one] < tie[other]))


@inner_kernel()
def _heapify(heap: Array, size: int, score: Array, tie: Array) -> None:
    for node in range(size // 2 - 1, -1, -1):
        _sink(heap, node, size, score, tie)


@inner_kernel()
def _sink(heap: Array, node: int, size: int, score: Array, tie: Array) -> None:
    while 2 * node + 1 < size:
        child = 2 * node + 1
        if child + 1 < size and _before(heap[child], heap[child + 1], score, tie):
            child += 1
        if not _before(heap[node], heap[child], score, tie):
            return
        heap[node], heap[child] = heap[child], heap[node]
        node = child
