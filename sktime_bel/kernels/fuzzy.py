"""Takagi-Sugeno inference and its derivatives, in the layers of Jang's ANFIS.

``premises`` has a column for each membership function: its centre, log width and log slope.
``axes[m]`` is the variable that function m reads, and ``uses[m, r]`` says whether rule r has it,
so a grid's rules share their functions. ``u`` holds the premises' variables and ``z`` the
consequents'. Rows are worked on in blocks, transposed so that the inner loops vectorise.
"""

import numpy as np

from sktime_bel.kernels._compile import compiled, inner, vectorised
from sktime_bel.kernels.elementary import exp

# A minibatch fits in one block. Not a power of two, or a block's lines would share cache sets.
BLOCK = 264


@inner(compiled)
def scratch(n_lines: int) -> np.ndarray:
    """Return a block of zeros that starts on a cache line, so that no vector load is split."""
    buffer = np.zeros(n_lines * BLOCK + 8)
    skip = -(np.int64(buffer.ctypes.data) // 8) % 8
    return buffer[skip : skip + n_lines * BLOCK].reshape(n_lines, BLOCK)


@inner(compiled)
def _gather(data: np.ndarray, rows: np.ndarray, first: int, block: np.ndarray) -> int:
    """Copy the next block of rows, transposed, and return how many there were."""
    n = min(BLOCK, len(rows) - first)
    for b in range(n):
        row = rows[first + b]
        for j in range(data.shape[1]):
            block[j, b] = data[row, j]
    return n


@inner(vectorised)
def fire(
    u: np.ndarray,
    n: int,
    premises: np.ndarray,
    axes: np.ndarray,
    uses: np.ndarray,
    bell: bool,
    strengths: np.ndarray,
) -> None:
    """Layers 1 to 3, in the log domain: far from every rule, plain products give 0/0."""
    n_rules = uses.shape[1]
    work = np.empty(BLOCK)
    strengths.fill(0.0)
    for m in range(len(axes)):
        k, centre, scale = axes[m], premises[0, m], np.exp(-premises[1, m])
        if bell:
            slope = np.exp(premises[2, m])
            for b in range(n):
                power = slope * np.log(((u[k, b] - centre) * scale) ** 2 + 1e-300)
                work[b] = -max(power, 0.0) - np.log1p(np.exp(-abs(power)))  # Eq. 4
        else:
            for b in range(n):
                work[b] = -0.5 * ((u[k, b] - centre) * scale) ** 2  # Eq. 3
        for r in range(n_rules):
            if uses[m, r]:
                for b in range(n):
                    strengths[r, b] += work[b]  # Eq. 5 and 6

    work.fill(-np.inf)
    for r in range(n_rules):
        for b in range(n):
            work[b] = max(work[b], strengths[r, b])
    total = np.zeros(BLOCK)
    for r in range(n_rules):
        for b in range(n):
            e = exp(strengths[r, b] - work[b])
            strengths[r, b] = e
            total[b] += e
    for b in range(n):
        total[b] = 1.0 / total[b]
    for r in range(n_rules):
        for b in range(n):
            strengths[r, b] *= total[b]  # Eq. 7 and 8


@compiled
def firing_strengths(
    u: np.ndarray,
    rows: np.ndarray,
    premises: np.ndarray,
    axes: np.ndarray,
    uses: np.ndarray,
    bell: bool,
) -> np.ndarray:
    """Return the normalised firing strengths, a column for each rule."""
    result = np.empty((len(rows), uses.shape[1]))
    u_block = scratch(u.shape[1])
    strengths = scratch(uses.shape[1])
    for first in range(0, len(rows), BLOCK):
        n = _gather(u, rows, first, u_block)
        fire(u_block, n, premises, axes, uses, bell, strengths)
        for b in range(n):
            for r in range(uses.shape[1]):
                result[first + b, r] = strengths[r, b]
    return result


@inner(vectorised)
def _add_products(left: np.ndarray, right: np.ndarray, n: int, total: np.ndarray) -> None:
    """Add ``left[:, :n] @ right[:, :n].T`` to ``total``, in 4 by 3 tiles that stay in registers."""
    for i in range(0, len(left), 4):
        a, b, c, d = left[i], left[i + 1], left[i + 2], left[i + 3]
        for j in range(0, len(right), 3):
            p, q, r = right[j], right[j + 1], right[j + 2]
            ap = aq = ar = bp = bq = br = cp = cq = cr = dp = dq = dr = 0.0
            for k in range(n):
                ap, aq, ar = ap + a[k] * p[k], aq + a[k] * q[k], ar + a[k] * r[k]
                bp, bq, br = bp + b[k] * p[k], bq + b[k] * q[k], br + b[k] * r[k]
                cp, cq, cr = cp + c[k] * p[k], cq + c[k] * q[k], cr + c[k] * r[k]
                dp, dq, dr = dp + d[k] * p[k], dq + d[k] * q[k], dr + d[k] * r[k]
            for k, (x, y, z) in enumerate(((ap, aq, ar), (bp, bq, br), (cp, cq, cr), (dp, dq, dr))):
                total[i + k, j] += x
                total[i + k, j + 1] += y
                total[i + k, j + 2] += z


@inner(vectorised)
def _pair(block: np.ndarray, n: int, weight: np.ndarray, pairs: np.ndarray) -> None:
    """Multiply each row with itself and each later row, in the order of ``triu_indices``."""
    at = 0
    for i in range(len(block)):
        for j in range(i, len(block)):
            for b in range(n):
                pairs[at, b] = weight[b] * block[i, b] * block[j, b]
            at += 1


@compiled
def moments(
    u: np.ndarray,
    z: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    premises: np.ndarray,
    axes: np.ndarray,
    uses: np.ndarray,
    bell: bool,
) -> np.ndarray:
    """Sum, over the rows, each pair of firing strengths times each pair of (z, target).

    These are all the distinct entries of the normal equations: about half as many products
    as the design matrix's Gram matrix has, and the design matrix is never formed.
    """
    n_rules, width = uses.shape[1], z.shape[1] + 1
    u_block = scratch(u.shape[1])
    z_block = scratch(width)
    strengths = scratch(n_rules)
    weights, ones = np.empty(BLOCK), np.empty(BLOCK)
    ones.fill(1.0)
    rule_pairs = scratch((n_rules * (n_rules + 1) // 2 + 3) // 4 * 4)
    z_pairs = scratch((width * (width + 1) // 2 + 2) // 3 * 3)
    total = np.zeros((len(rule_pairs), len(z_pairs)))
    for first in range(0, len(rows), BLOCK):
        n = _gather(u, rows, first, u_block)
        _gather(z, rows, first, z_block)
        for b in range(n):
            z_block[width - 1, b] = target[rows[first + b]]
            weights[b] = weight[rows[first + b]]
        fire(u_block, n, premises, axes, uses, bell, strengths)
        _pair(strengths, n, ones, rule_pairs)
        _pair(z_block, n, weights, z_pairs)
        _add_products(rule_pairs, z_pairs, n, total)
    return total


@inner(compiled)
def _pair_at(i: int, j: int, n: int) -> int:
    """Return where `_pair` put the product of rows i and j, of n."""
    i, j = min(i, j), max(i, j)
    return i * n - i * (i + 1) // 2 + j


@compiled
def unpack(sums: np.ndarray, n_rules: int, gram: np.ndarray, moment: np.ndarray) -> float:
    """Turn `moments` into normal equations: fill ``gram`` and add to ``moment``.

    Return the target's sum of squares. Firing strengths add up to 1, so a sum over one rule of a
    pair removes that rule's factor.
    """
    width, square = len(moment) // n_rules, 0.0
    for r in range(n_rules):
        for s in range(n_rules):
            own = sums[_pair_at(r, s, n_rules)]
            square += own[_pair_at(width, width, width + 1)]
            for i in range(width):
                moment[r * width + i] += own[_pair_at(i, width, width + 1)]
                for j in range(width):
                    gram[r * width + i, s * width + j] = own[_pair_at(i, j, width + 1)]
    return square


@inner(vectorised)
def by_premises(
    u: np.ndarray,
    n: int,
    premises: np.ndarray,
    axes: np.ndarray,
    uses: np.ndarray,
    bell: bool,
    by_strength: np.ndarray,
    d_premises: np.ndarray,
    d_u: np.ndarray,
) -> None:
    """From a block's derivatives by the log firing strengths, add those by the premises.

    Those by the variables are added to ``d_u``, unless that has no rows.
    """
    work = np.empty(BLOCK)
    for m in range(len(axes)):
        work.fill(0.0)
        for r in range(uses.shape[1]):
            if uses[m, r]:
                for b in range(n):
                    work[b] += by_strength[r, b]
        k, centre, scale = axes[m], premises[0, m], np.exp(-premises[1, m])
        d_centre = d_width = d_slope = 0.0
        if bell:
            slope = np.exp(premises[2, m])
            for b in range(n):
                x = (u[k, b] - centre) * scale
                square = x * x + 1e-300
                power = slope * np.log(square)
                outside = work[b] / (1.0 + np.exp(-power))
                work[b] = 2.0 * slope * outside * x / square
                d_centre += work[b]
                d_width += 2.0 * slope * outside
                d_slope -= outside * power
        else:
            for b in range(n):
                x = (u[k, b] - centre) * scale
                work[b] *= x
                d_centre += work[b]
                d_width += work[b] * x
        d_premises[0, m] += d_centre * scale
        d_premises[1, m] += d_width
        d_premises[2, m] += d_slope
        if len(d_u):
            for b in range(n):
                d_u[k, b] -= work[b] * scale


@vectorised
def gradient(
    u: np.ndarray,
    z: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    premises: np.ndarray,
    axes: np.ndarray,
    uses: np.ndarray,
    bell: bool,
    consequents: np.ndarray,
    delta: float,
) -> np.ndarray:
    """Return the gradient, by the premises, of the rows' weighted Huber loss at ``delta``."""
    n_rules, width = consequents.shape
    d_premises = np.zeros(premises.shape)
    u_block, z_block = scratch(u.shape[1]), scratch(width)
    strengths, outputs = scratch(n_rules), scratch(n_rules)
    forecast, error, unwanted = np.empty(BLOCK), np.empty(BLOCK), np.empty((0, BLOCK))
    for first in range(0, len(rows), BLOCK):
        n = _gather(u, rows, first, u_block)
        _gather(z, rows, first, z_block)
        fire(u_block, n, premises, axes, uses, bell, strengths)
        outputs.fill(0.0)
        forecast.fill(0.0)
        for r in range(n_rules):
            for j in range(width):
                slope = consequents[r, j]
                for b in range(n):
                    outputs[r, b] += slope * z_block[j, b]  # Eq. 9 and 10
            for b in range(n):
                forecast[b] += strengths[r, b] * outputs[r, b]  # Eq. 11
        for b in range(n):
            row = rows[first + b]
            error[b] = weight[row] * min(max(forecast[b] - target[row], -delta), delta)
        for r in range(n_rules):
            for b in range(n):
                # From here on: the derivative by the rule's log firing strength.
                outputs[r, b] = error[b] * strengths[r, b] * (outputs[r, b] - forecast[b])

        by_premises(u_block, n, premises, axes, uses, bell, outputs, d_premises, unwanted)
    return d_premises


@compiled
def descend(
    u: np.ndarray,
    z: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    premises: np.ndarray,
    axes: np.ndarray,
    uses: np.ndarray,
    bell: bool,
    consequents: np.ndarray,
    delta: float,
    batch_size: int,
    rates: np.ndarray,
    adam: np.ndarray,
) -> None:
    """Move the premises in place: an Adam step on each batch of rows, at that batch's rate.

    ``adam`` carries the running means of the gradient and of its square between epochs.
    """
    for step in range(len(rates)):
        batch = rows[step * batch_size : (step + 1) * batch_size]
        slope = gradient(
            u, z, target, weight, batch, premises, axes, uses, bell, consequents, delta
        )
        adam_step(premises, slope / batch_size, adam, rates[step])


@inner(compiled)
def adam_step(values: np.ndarray, slope: np.ndarray, adam: np.ndarray, rate: float) -> None:
    """Move a matrix in place. ``adam`` holds the running means of its slope and of that squared."""
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            g = slope[i, j]
            adam[0, i, j] = 0.9 * adam[0, i, j] + 0.1 * g
            adam[1, i, j] = 0.99 * adam[1, i, j] + 0.01 * g * g
            values[i, j] -= rate * adam[0, i, j] / (np.sqrt(adam[1, i, j]) + 1e-8)
