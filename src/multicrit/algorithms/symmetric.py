"""Small symmetric matrices inside kernels. Only the lower triangle counts, and sides are padded to whole lanes."""

from multicrit.algorithms import lanes
from multicrit.compute import Array, inner_kernel


def padded(size: int) -> int:
    return (size + lanes.WIDTH - 1) // lanes.WIDTH * lanes.WIDTH


@inner_kernel(fastmath=True)
def add_outer(matrix: Array, vector: Array, weight: float) -> None:
    """matrix += weight × vector vectorᵀ, four rows and four columns at a time."""
    side = len(matrix)
    for row in range(0, side, lanes.WIDTH):
        first, second = lanes.repeat(weight * vector[row]), lanes.repeat(weight * vector[row + 1])
        third, fourth = lanes.repeat(weight * vector[row + 2]), lanes.repeat(weight * vector[row + 3])
        for column in range(0, row + 1, lanes.WIDTH):
            part, at = lanes.load(vector, column), row * side + column
            lanes.store(matrix, at, lanes.load(matrix, at) + first * part)
            lanes.store(matrix, at + side, lanes.load(matrix, at + side) + second * part)
            lanes.store(matrix, at + 2 * side, lanes.load(matrix, at + 2 * side) + third * part)
            lanes.store(matrix, at + 3 * side, lanes.load(matrix, at + 3 * side) + fourth * part)


@inner_kernel(fastmath=True)
def invert(matrix: Array, size: int, scratch: Array) -> None:
    """Replace the positive definite matrix[:size, :size] by its inverse, in both triangles, by the sweep operator."""
    for pivot in range(size):
        for at in range(size):
            scratch[at] = matrix[max(at, pivot), min(at, pivot)]
        reciprocal = 1 / scratch[pivot]
        add_outer(matrix, scratch, -reciprocal)
        for at in range(size):
            matrix[max(at, pivot), min(at, pivot)] = scratch[at] * reciprocal
        matrix[pivot, pivot] = -reciprocal
    for row in range(size):
        for column in range(row + 1):
            matrix[row, column] = matrix[column, row] = -matrix[row, column]
