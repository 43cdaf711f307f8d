"""The force of the air on a sheet of particles."""

import numpy as np

from ..math.arrays import TINY, Floats
from ..math.columns import ONE, cross, dot, norm
from .integrator import Points
from .normals import Normals

_UP = np.array([[0], [0], [1]], np.float32)


class FaceDrag:
    """Air drag along the surface normal, which makes cloth billow and flags ripple."""

    WAVELENGTH, MAX_WAVE_SPEED = 0.65, 2.5
    """The length and top speed of the vortices that cloth sheds, which run down it as waves."""
    REFRESH_DISTANCE = 0.05
    """The metres of air that may pass before normals are recomputed. Old ones crumple a flag."""
    LEAST_LOSS = 0.03
    """Weak drag waits until it would take this fraction of a speed, and is then applied at once."""

    def __init__(self, normals: Normals, inverse_mass: Floats, drag: float, gusts: float) -> None:
        self._normals_of = normals
        self._drag = (drag * (inverse_mass > 0)).astype(inverse_mass.dtype)
        self._gusts, self._wave_travel = gusts, 0.0
        self._waited = self._interval = 0.0

    def begin(self, particles: Points, wind: Floats) -> None:
        """Add the travelling vortices to this frame's `wind` (3, n or 1)."""
        mean = wind.mean(1, keepdims=True)
        self._speed, self._air_travel = float(norm(mean)[0]), np.inf
        direction, self._wave_speed = mean / self._speed, min(self._speed / 3, self.MAX_WAVE_SPEED)
        self._wind = wind
        if not mean.any():
            return
        downwind = dot(direction + 0.3 * _UP, particles.position) - self._wave_travel
        phase, side = 2 * np.pi / self.WAVELENGTH * downwind, cross(direction, _UP)
        eddies = side * np.sin(phase) + cross(side, direction) * np.cos(phase)
        self._wind = wind + 1.5 * self._gusts * self._wave_speed * eddies

    def __call__(self, particles: Points, dt: float) -> None:
        self._air_travel += self._speed * dt
        self._wave_travel += self._wave_speed * dt
        self._waited += dt
        if self._waited < self._interval:
            return
        if self._air_travel > self.REFRESH_DISTANCE:
            self._normals, self._air_travel = self._normals_of(particles.position), 0
        speed = dot(self._wind - particles.velocity, self._normals)
        rate = self._drag * (ONE + np.abs(speed))
        loss = rate * self._waited
        particles.velocity += self._normals * (speed * loss / (ONE + loss))
        self._waited, self._interval = 0, self.LEAST_LOSS / (float(rate.max()) + TINY)
