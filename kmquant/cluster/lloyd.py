"""Lloyd's algorithm: assign each point to its nearest centre, move each centre to their mean."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from kmquant.arrays import Floats
from kmquant.cluster.points import Assignment, Points

StopReason = Literal["tol", "converged", "max_iter"]

OVERSHOOT = 1.8  # stepping past the mean about halves the passes; 2 would never settle
STILL = 1e-8  # centres have stopped when their mean squared step is this share of J


class Rules(NamedTuple):
    """What every pass of one fit obeys."""

    tol: float
    pinned: int = 0  # this many leading centres never move
    drop_empty: bool = False
    overshoot: bool = True


@dataclass(eq=False)
class Run:
    """One descent. `history` holds J after each pass, and `trail` the centres that gave it."""

    assignment: Assignment
    history: list[float] = field(default_factory=list)
    trail: list[Floats] = field(default_factory=list)
    stop_reason: StopReason = "max_iter"

    def advance(self, assignment: Assignment) -> None:
        self.assignment = assignment
        # Moving from bins to their points cannot raise J, except by rounding.
        self.history.append(min([assignment.distortion, *self.history[-1:]]))
        self.trail.append(assignment.centers)


def descend(points: Points, run: Run, passes: int, rules: Rules) -> Run:
    """Carry a run on for at most `passes` more passes."""
    run.stop_reason = "max_iter"
    for _ in range(passes):
        before = run.assignment
        steps = before.steps()
        steps[: rules.pinned] = 0
        # A plain step is sure to lower J by this much.
        sure_fall = float((before.masses * np.square(steps).sum(axis=1)).sum()) / points.mass
        settling = sure_fall <= rules.tol * before.distortion / 4
        after = before
        if rules.overshoot and not settling and passes > 1:
            after = _move(points, before, OVERSHOOT * steps, rules)
        if after.distortion >= before.distortion:
            after = _move(points, before, steps, rules)
        if after.distortion > before.distortion:  # only by rounding
            after = before
        run.advance(after)

        if not after.masses[rules.pinned :].all() and after.distortion < before.distortion:
            continue  # an empty cluster is still to be dealt with
        fall = before.distortion - after.distortion
        if max(sure_fall, fall) <= STILL * after.distortion:
            run.stop_reason = "converged"
            break
        if fall < rules.tol * before.distortion and (settling or not rules.overshoot):
            run.stop_reason = "tol"
            break
    return run


def _move(points: Points, before: Assignment, steps: Floats, rules: Rules) -> Assignment:
    centers = before.centers + steps
    used = before.masses > 0
    used[: rules.pinned] = True
    if not used.all():
        seeds = centers[:0] if rules.drop_empty else _worst_points(points, before, (~used).sum())
        centers = np.concatenate([centers[used], seeds])
    return points.assign(centers)


def _worst_points(points: Points, assignment: Assignment, count: int) -> Floats:
    """Up to `count` distinct points that are served worst; never one that lies on its centre."""
    errors = points.errors(assignment)
    found: list[Floats] = []
    while len(found) < count and errors.any():
        point = points.coords[:, errors.argmax()]
        errors[(points.coords == point[:, None]).all(axis=0)] = 0
        found.append(point)
    return np.reshape(found, (-1, len(points.coords)))
