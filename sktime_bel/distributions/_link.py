"""The way between a series' own unit and a scale on which its errors are alike at every size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import boxcox, inv_boxcox

#: As a link's ``high``: past any real value, and far from where its square overflows.
FAR_ABOVE = 1e120


@dataclass
class Link:
    """Box and Cox's power of (y - offset) / unit: 0 is the logarithm, 1/2 the root, and 1 plain.

    It is curved only from ``low`` to ``high``, in units, and goes on straight on either side. So
    every value has a place on it, and no error grows exponentially past what the series has shown.
    Each field broadcasts against the values.
    """

    power: Any = 1.0
    unit: Any = 1.0
    low: Any = 1.0
    high: Any = 1.0
    offset: Any = 0.0

    def forward(self, y: Any) -> np.ndarray:
        units = (y - self.offset) / self.unit
        inside = np.clip(units, self.low, self.high)
        return boxcox(inside, self.power) + (units - inside) * inside ** (self.power - 1)

    def back(self, z: Any) -> np.ndarray:
        lowest = boxcox(self.low, self.power)
        highest = boxcox(self.high, self.power)
        units = inv_boxcox(np.clip(z, lowest, highest), self.power)
        units += np.minimum(z - lowest, 0.0) * self.low ** (1 - self.power)
        units += np.maximum(z - highest, 0.0) * self.high ** (1 - self.power)
        return self.offset + self.unit * units

    def slope(self, y: Any) -> np.ndarray:
        """Return how much the series changes for each 1 on the scale, at these values."""
        inside = np.clip((y - self.offset) / self.unit, self.low, self.high)
        return self.unit * inside ** (1 - self.power)

    def changed(self, change: Callable[[Any], Any]) -> Self:
        """Return the link with each field chosen from or arranged anew."""
        return type(self)(**{name: change(value) for name, value in vars(self).items()})
