"""Fits walkers to their terrain, on every frame.

Each agent gets the slope of a plane through its origin. An agent that shares its pose with others
is sheared to that plane, which puts its feet on a slope exactly. One in a close-up bends its legs
to it, and on uneven ground each of its feet also gets its own step from the plane.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...messages import Message
from ..math import filters
from ..math.arrays import Bools, Floats, inverted, turned
from ..particles.world import HUMAN_HEIGHT
from ..progress import Progress, Task
from . import footholds, terrain_surface
from .deformation import Deformation
from .footholds import Places, rise
from .grid import Field
from .model import Paths
from .stepping import Stepper
from .terrain_map import Land
from .terrain_surface import TerrainSurface
from .walkers import Feet, Footing, Walkers, headings, world_places

REACH, TOLERANCE = 0.4, 0.015
"""Ground is even if it is this near to a plane as far as the feet reach, in human metres."""
_BATCH = 40_000
"""Agents times frames."""


@dataclass(frozen=True)
class Terrain:
    land: Land
    heights: Field
    triangles: Floats
    carrier: Floats | None
    """(frames, 4, 4): the terrain's motion, if it moves."""

    @classmethod
    def of(cls, land: Land, carrier: Floats | None) -> "Terrain | None":
        if land.heights is None or land.terrain is None:
            return None
        return cls(land, land.heights, land.terrain, carrier)

    def carried(self, paths: Paths) -> Paths:
        """Paths of the world, in the terrain's space."""
        return paths if self.carrier is None else paths.moved(inverted(self.carrier))

    def strides(self, paths: Paths, fps: float) -> Floats:
        """(frames, agents): the share of its stride that each walker takes."""
        if self.land.grades is None:
            return np.broadcast_to(np.float32(1), paths.travelled.shape)
        shares = [
            self.land.stride_shares(state[:2], np.array([np.sin(state[5]), -np.cos(state[5])]))
            for state in self.carried(paths).states
        ]
        return filters.smoothed(np.array(shares, float), 0.2 * fps).astype(np.float32)

    @cached_property
    def surface(self) -> TerrainSurface:
        return TerrainSurface(self.triangles, self.heights.lattice)


def fit(
    terrain: Terrain, walkers: Walkers, feet: Feet, fps: float, deformation: Deformation | None
) -> Task[Footing]:
    """The footing of walkers whose paths are in the world, on the terrain as it is deformed."""
    carrier, in_world = terrain.carrier, walkers.paths
    walkers = walkers._replace(paths=terrain.carried(in_world))
    if deformation:
        states = walkers.paths.states.copy()
        states[:, 2] -= deformation.rise
        walkers = walkers._replace(paths=replace(walkers.paths, states=states))
    metre = feet.height * float(np.median(walkers.scale[:, 2])) / HUMAN_HEIGHT
    is_uneven = terrain_surface.uneven(
        terrain.heights, terrain.triangles, REACH * metre, TOLERANCE * metre
    )
    slope, meets_uneven = _along_paths(terrain.heights, is_uneven, walkers.paths)
    footing, steps = Footing(slope), meets_uneven | (np.abs(walkers.strides - 1).max(0) > 0.01)
    stepping = np.flatnonzero(steps & deformation.is_gentle.all(0) if deformation else steps)
    batches = np.array_split(stepping, len(stepping) * len(slope) // _BATCH + 1)
    for number, batch in enumerate(batches):
        is_still = _stands_still(walkers.of(batch), feet, metre) if len(batch) else batch > 0
        for agents, frames in ((batch[is_still], slice(1)), (batch[~is_still], slice(None))):
            if len(agents):
                stepper = Stepper(terrain.surface, walkers.of(agents, frames), feet, metre, fps)
                footing.put(agents, stepper.footing())
        yield Progress(Message("Fitting feet"), number + 1, len(batches))

    if deformation:
        _deform(footing, deformation, walkers.upright(feet))
    footing.slope *= headings(walkers.paths).conj()
    if carrier is not None:
        x, y, z = carrier[:, :3, 2:3].swapaxes(0, 1)
        footing.slope -= (x + 1j * y) / z * headings(in_world).conj()
        if footing.move is not None:
            footing.move = turned(carrier[:, None], footing.move).astype(np.float32)
    footing.slope = _in_own_space(footing.slope, walkers)
    if feet.upright.min() < 1 or in_world.resting is not None:
        footing.slope *= walkers.upright(feet)  # Those that lie are tilted whole, by their paths.
    return footing


def _deform(footing: Footing, deformation: Deformation, upright: Floats) -> None:
    """Change a footing on the terrain's first shape, in place, to that on its present one."""
    is_gentle = deformation.is_gentle.all(0)
    footing.slope = np.where(is_gentle, footing.slope + deformation.tilt, deformation.slope)
    if footing.move is None:
        footing.move = np.zeros((*upright.shape, 3), np.float32)
    # An agent that is moved aside is no longer over the place at which the ground was read.
    aside = rise(deformation.tilt, footing.move[..., 0] + 1j * footing.move[..., 1])
    footing.move[..., 2] += np.where(is_gentle, aside, deformation.lift * upright)


def _along_paths(heights: Field, is_uneven: Bools, paths: Paths) -> tuple[Places, Bools]:
    """The raster's slope under the agents, and which of them ever come to uneven ground."""
    slope = np.empty(paths.travelled.shape, np.complex64)
    meets_uneven, is_any_uneven = np.zeros(slope.shape[1], bool), is_uneven.any()
    for frame, state in enumerate(paths.states):
        slope[frame].real, slope[frame].imag = heights.with_slope(state[:2])[1]
        if is_any_uneven:
            meets_uneven |= is_uneven[heights.lattice.nearest(state[:2])]
    slope[1:-1] = (slope[:-2] + slope[1:-1] + slope[2:]) / 3
    return slope, meets_uneven


def _in_own_space(slope: Places, walkers: Walkers) -> Places:
    """A slope along each agent's heading, less its lean and in units of its scale."""
    across, along, scale = slope.real, slope.imag, walkers.scale.T.astype(np.float32)
    if (leans := walkers.paths.states[:, 3:5]).any():
        across = np.tan(np.arctan(across) - leans[:, 0])
        along = np.tan(np.arctan(along) - leans[:, 1])
    return across * (scale[0] / scale[2]) + np.complex64(1j) * (along * (scale[1] / scale[2]))


def _stands_still(walkers: Walkers, feet: Feet, metre: float) -> Bools:
    """Which agents keep their feet in one place, so that one frame serves for all."""
    ends = world_places(walkers, feet.soles[:, :, footholds.TOE])
    return np.abs(ends - ends[0]).max((0, 2)) < footholds.DRIFT * metre
