"""Find the support, the peak and the width of functions about which nothing is known."""

import numpy as np

from ...problems import Array
from .function_frame import HUGE, TINY, Frame, LogFunctions, known, last_gap
from .quadrature import EPSILON

_SIZES = 1.0937 * 10.0 ** np.array(
    [-60, -30, -18, -12, -8, -5, *range(-3, 5), 6, 9, 13, 19, 30, 60]
)
_ONE = [np.nextafter(1, 0), 1, np.nextafter(1, 2)]
SCAN = np.sort(np.concatenate([_SIZES, -_SIZES, [-HUGE, -TINY, 0, TINY, HUGE], _ONE]))
"""Every size of number, and the doubles around the commonest bounds."""

FAR = 1e30
"""A support that ends beyond this has only overflowed."""


def survey(log_f: LogFunctions, x: Array, y: Array) -> Frame:
    """Frame each function, given its log values `y`, some finite, at a sorted row of `x`."""
    sides = [_bound(log_f, x[:, ::step], y[:, ::step]) for step in (-1, 1)]
    bounds, is_open, last = (np.column_stack(part) for part in zip(*sides, strict=True))
    centre, width = _peak(log_f, x, y, bounds)
    owner = np.arange(len(x))
    room = np.abs(bounds - centre[:, None])
    power, log_doubt = _poles(log_f, bounds, room)
    # Beyond an open bound, a tail that falls as a power holds about density × distance.
    unseen = last + np.log(10 * np.minimum(np.abs(bounds), np.maximum(room, width[:, None])))
    height = log_f(centre, owner)
    too_narrow = width < 6 * np.abs(np.spacing(centre))
    log_doubt = np.where(too_narrow[:, None], np.inf, np.where(is_open, unseen, log_doubt))
    scale = np.minimum(width / 3, room.min(axis=1)).clip(TINY)
    return Frame(centre, scale, height, bounds, is_open, np.where(is_open, 0, power), log_doubt)


def peaks(x: Array, y: Array, count: int) -> Array:
    """The `count` highest local maxima in each row; the highest repeats where there are fewer."""
    y = known(y)
    padded = np.pad(y, ((0, 0), (1, 1)), constant_values=-np.inf)
    heights = np.where((y > padded[:, :-2] + 1e-3) & (y >= padded[:, 2:]), y, -np.inf)
    order = np.argsort(-heights, axis=1)[:, :count]
    real = np.take_along_axis(heights, order, axis=1) > -np.inf
    return np.take_along_axis(x, np.where(real, order, y.argmax(axis=1)[:, None]), axis=1)


def _bound(log_f: LogFunctions, x: Array, y: Array) -> tuple[Array, Array, Array]:
    """Where each row's finite values end, whether that end is open, and the last of them."""
    rows, size = np.arange(len(x)), x.shape[1]
    end = size - 1 - np.isfinite(y)[:, ::-1].argmax(axis=1)
    after = np.minimum(end + 1, size - 1)
    inside, outside, last = x[rows, end], x[rows, after], y[rows, end]
    unknown = np.isnan(y[rows, after]) | (after == end)
    mass = known(y + np.log(np.abs(x)))
    faded = mass[rows, end] < np.minimum(mass.max(axis=1) - 70, mass[rows, end - 1])
    settled = faded & (unknown | (len(x) > 1) | (np.abs(inside) > FAR))
    top = mass.max(axis=1)
    at_zero = np.maximum(np.abs(inside), np.abs(outside)) <= TINY
    sign = np.sign(inside + outside)

    # Bisecting bit patterns ends on neighbouring doubles, whatever their size.
    good, bad = (np.maximum(np.abs(a), TINY).view(np.int64) for a in (inside, outside))
    while (active := np.flatnonzero(~settled & (np.abs(bad - good) > 1))).size:
        shares = np.linspace(0, 1, 1 + np.clip(256 // active.size, 2, 16))[1:-1]
        bits = good[active, None] + ((bad - good)[active, None] * shares).astype(np.int64)
        values = log_f(sign[active, None] * bits.view(float), active[:, None])
        bits = np.column_stack([good[active], bits, bad[active]])
        values = np.column_stack([last[active], values, np.where(unknown[active], np.nan, -np.inf)])
        end = bits.shape[1] - 1 - np.isfinite(values)[:, ::-1].argmax(axis=1)
        rows = np.arange(active.size)
        good[active], bad[active] = bits[rows, end], bits[rows, end + 1]
        last[active], unknown[active] = values[rows, end], np.isnan(values[rows, end + 1])
        settled |= unknown & (last + np.log(good.view(float)) < top - 30)

    inside, outside = sign * good.view(float), np.where(at_zero, 0, sign * bad.view(float))
    # log(x) and log(1 − x) are NaN beyond bounds that are real enough.
    is_open = (unknown & ~at_zero & (np.abs(outside - 1) > EPSILON)) | (np.abs(inside) > FAR)
    return np.where(is_open, inside, outside), is_open, last


def _peak(log_f: LogFunctions, x: Array, y: Array, bounds: Array) -> tuple[Array, Array]:
    """Zoom in on each highest point: its place, and the width within a nat of it."""
    centre, (low, high) = np.empty(len(x)), bounds.T.copy()
    active, width = np.arange(len(x)), np.full(len(x), np.inf)
    sizes = np.maximum(np.abs(bounds), 1)
    while True:
        # Weighting by the gap to each bound keeps the centre away from a pole.
        gaps = np.stack([x - bounds[active, :1], bounds[active, 1:] - x], axis=-1)
        y = known(y + np.log(gaps / sizes[active, None]).sum(axis=-1))
        best, top = x[np.arange(len(x)), y.argmax(axis=1)][:, None], y.max(axis=1, keepdims=True)
        fallen = y < top - 1 - 64 * EPSILON * np.abs(top)
        centre[active] = best[:, 0]
        low[active] = np.where(fallen & (x < best), x, -np.inf).max(axis=1).clip(low[active])
        high[active] = np.where(fallen & (x > best), x, np.inf).min(axis=1).clip(None, high[active])
        shrunk = (high - low < width / 1.5) & (high - low > TINY)
        width = high - low
        if not (active := np.flatnonzero(shrunk)).size:
            return centre, np.maximum(width, TINY)
        x = np.column_stack([np.linspace(low[active], high[active], 10)[1:-1].T, centre[active]])
        y = log_f(x, active[:, None])


def _poles(log_f: LogFunctions, bounds: Array, room: Array) -> tuple[Array, Array]:
    """The power with which the density meets each bound, and the log mass left in doubt."""
    gaps = last_gap(bounds)[..., None] * np.array([2, 64, 2048])
    x = bounds[..., None] + np.array([[1], [-1]]) * np.minimum(gaps, room[..., None])
    y = log_f(x, np.arange(len(x))[:, None, None])
    near, further = np.moveaxis(np.diff(y) / np.log(32), -1, 0)
    pole = (near < -1e-6) & (np.abs(near - further) < 0.05 * np.abs(near))
    power = np.where(pole, near, 0)
    # What lies past the last double is as sure as the power is steady.
    share = np.where(pole, np.abs(near - further) / (1 + power) ** 2, 1)
    log_doubt = known(y[..., 0] + np.log(share * gaps[..., 0] / 2))
    return power, np.where(power < -1 + 1e-6, np.inf, log_doubt)


def horizon(log_f: LogFunctions, sign: int) -> float:
    """How far out one function can be trusted, in one direction.

    A difference of log-gammas at 1e20 is all rounding, and would pass for a peak. Rounding shows
    in a third difference over steps that are too small for the function itself to bend.
    """
    x = sign * 1.0937 * 10.0 ** np.arange(3, 31)
    steps = np.spacing(x)[:, None] * 100_003 * np.arange(4)
    y = log_f(x[:, None] + steps, np.zeros((1, 1), dtype=int))
    noise = np.abs(np.diff(y, 3)[:, 0])
    noisy = np.isfinite(noise) & (noise > 1e-4 + 1e-10 * np.abs(y[:, 0]))
    noisy &= noise > 100 * np.nan_to_num(noise[0], posinf=0)
    return float(x[noisy.argmax()]) if noisy.any() else sign * HUGE
