"""Estimating each series' scale, effects and outliers, in rounds.

The effects depend on how the level moves and on which rows are outliers, and those depend on the
effects. So a round regresses under the last round's filter, and then follows what the effects
leave.
"""

from dataclasses import dataclass, field, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.special import softmax

from sktime_bel.anchor._bank import BANK, REGRESSION_HORIZON, Filter
from sktime_bel.anchor._blueprint import Usual
from sktime_bel.anchor._level import Level
from sktime_bel.anchor._regression import Regression
from sktime_bel.anchor._scale_choice import TEMPERING, log_likelihoods, mean_power
from sktime_bel.anchor._scales import Scales
from sktime_bel.anchor._terms import Terms
from sktime_bel.kernels import anchor, effects, filters, ridge, seasons
from sktime_bel.kernels.terms import explained
from sktime_bel.panels import Panel, Ragged

#: The effects are fitted to so many of the latest rows: three years of hours.
MOST_ROWS = 27_000

# The first round's filter lies midway between a still level and a random walk, and has a drift.
_FIRST_FILTER = Filter(lasting=0.12, first_slope=1.0)
# In units of the noise's variance: wide enough for the evidence to take over.
_FIRST_PRIOR = 10.0
_RIDGE_STEPS = 5
# The rates at which a season may evolve.
_RATES = (0.0, 0.03, 0.1, 0.2, 0.4)
# What other series say of a group's prior variance counts as so many degrees of freedom.
_USUAL_WEIGHT = 2.0
# The regression allows for so many shifts of level in a series at most.
_MOST_SHIFTS = 20
# Before any error has been seen, one is taken to be this share of the series' size.
_FIRST_ERROR = 0.25
# In a pool it is this quantile of the others' sizes.
_NOISIER = 0.7


def share_of_guess(n_errors: np.ndarray) -> np.ndarray:
    """Return how far a guess of the errors' size counts. It soon gives way, however wrong it is."""
    weight = 2 * 0.75**n_errors
    return weight / (n_errors + weight)


@dataclass
class Estimate:
    rows: Panel
    terms: Terms
    longest_period: int
    usual: Usual | None
    scales: Scales
    #: By series: the regression's filter, and the prior variance of each term.
    own_filters: np.ndarray
    priors: np.ndarray
    #: By position: what the last round found of outliers, for `effects.correct`.
    surplus: np.ndarray

    #: By position: the series on its scale less its effects, and the tracks of following that.
    rest: np.ndarray = field(default_factory=lambda: np.empty(0))
    tracks: np.ndarray = field(default_factory=lambda: np.empty(0))
    #: As (series, power): what the first round found of the scales.
    evidence: np.ndarray = field(default_factory=lambda: np.empty(0))
    last_fit: ridge.Ridge | None = None

    @classmethod
    def first(
        cls,
        rows: Panel,
        terms: Terms,
        longest_period: int,
        powers: tuple[float, ...],
        usual: Usual | None = None,
    ) -> Self:
        """Take the first round, which chooses each series' scale."""
        y = rows.column(0)
        plain = Scales.plain(y)
        start = cls(
            rows=rows,
            terms=terms,
            longest_period=longest_period,
            usual=usual,
            scales=plain,
            own_filters=np.tile(_FIRST_FILTER[:-1], (rows.n_series, 1)),
            priors=np.tile(first_priors(terms, usual), (rows.n_series, 1)),
            surplus=np.zeros(len(y.values)),
        )
        found = start._with_scales(powers)
        # A shift of level spoils the effects, and with them the choice, unless a pool knows better.
        has_shifted = (found.surplus < 0).any() and len(powers) > 1 and usual is None
        return found._with_scales(powers) if has_shifted else found

    def _with_scales(self, powers: tuple[float, ...]) -> Self:
        """Try each scale, and return the estimate on the mean of their powers by the evidence."""
        rows = self.rows
        usual = self.usual
        y = rows.column(0)
        plain = self.scales
        tried = powers if plain.is_amount.any() else powers[-1:]
        all_scales = [plain.with_powers(power) for power in tried]
        _, rests = self._regressed(np.array([scales.forward(y) for scales in all_scales]))
        trials = [
            replace(self, scales=scales)._followed(rest)
            for scales, rest in zip(all_scales, rests, strict=True)
        ]
        evidence = np.zeros((rows.n_series, len(powers)))
        for at, trial in enumerate(trials):
            evidence[:, at] = log_likelihoods(y, trial.scales, trial.tracks[:, anchor.T_ERROR])
        evidence -= evidence.max(axis=1, keepdims=True)
        of_terms = 1 - _step_sizes(y.like(rests[0])) / (trials[0].naive_sizes() + 1e-12)
        chosen = mean_power(powers, evidence + (usual.evidence if usual else 0.0), of_terms)

        # The next round goes on from the trial whose scale is the nearest.
        nearest = np.abs(chosen[:, None] - tried).argmin(axis=1)
        by_row = rows.each(nearest), np.arange(len(y.values))
        return replace(
            self,
            scales=plain.with_powers(chosen),
            own_filters=np.array([t.own_filters for t in trials])[nearest, np.arange(len(chosen))],
            surplus=np.array([trial.surplus for trial in trials])[by_row],
            rest=rests[by_row],
            evidence=evidence,
        )

    @property
    def fit(self) -> ridge.Ridge:
        assert self.last_fit is not None, "The first round only chooses the scale."
        return self.last_fit

    @property
    def determined(self) -> np.ndarray:
        """As (series, term): the share of its prior variance that the rows have taken away."""
        left = (self.fit.root**2).sum(axis=1) / np.maximum(self.fit.priors, 1e-300)
        return np.where(self.fit.priors > 0, 1 - left, 0.0)

    @property
    def errors(self) -> Ragged:
        """Those of one step, on the scale."""
        return self.rows.column(0).like(self.tracks[:, anchor.T_ERROR]).observed()

    def error_sizes(self) -> np.ndarray:
        errors = self.errors
        own = np.nan_to_num(errors.like(np.abs(errors.values)).mean())
        share = share_of_guess(errors.sizes) if self.usual else errors.sizes == 0
        guess = self.usual.error_size if self.usual else _FIRST_ERROR
        return own + share * (guess - own) + 1e-12

    def error_size_of_another(self) -> float:
        """Return the size to expect of one more series' errors.

        It lies above the median, since the interval must also hold for the noisier series.
        """
        sizes = self.error_sizes()[self.naive_sizes() > 0]
        return float(np.quantile(sizes, _NOISIER)) if len(sizes) else _FIRST_ERROR

    def naive_sizes(self) -> np.ndarray:
        """Return the mean size of a step on the scale."""
        y = self.rows.column(0)
        return _step_sizes(y.like(self.scales.forward(y)))

    def season_rates(self) -> np.ndarray:
        """Average the rates by how near each keeps the values to a slow level."""
        clocks = self.terms.seasons
        rates = np.array(list(product(_RATES, repeat=len(clocks))), dtype=np.float64)
        if not clocks:
            return rates
        design = Terms([], [], [], clocks).design(self.rows)
        departures = self.tracks[:, anchor.T_DEPARTURE].copy()
        tables = np.empty((len(clocks), max(clock.size for clock in clocks)))
        losses = np.full((self.rows.n_series, len(rates)), 1e-12)
        seasons.add_losses(design, departures, rates, tables, losses)
        return softmax(-TEMPERING * self.errors.sizes[:, None] * np.log(losses), axis=1) @ rates

    def with_terms(self, terms: Terms) -> Self:
        """Return the estimate whose next round starts afresh on other terms."""
        priors = np.tile(first_priors(terms, self.usual), (self.rows.n_series, 1))
        return replace(self, terms=terms, priors=priors)

    def pruned(self) -> Self:
        """Return the estimate without the terms that no series uses."""
        terms, stays = self.terms.keeping(self.priors.max(axis=0) > 0)
        return replace(self, terms=terms, priors=np.ascontiguousarray(self.priors[:, stays]))

    def next(self) -> Self:
        """Take another round."""
        fit, rests = self._regressed(self.scales.forward(self.rows.column(0))[None])
        return replace(self, last_fit=fit, priors=fit.priors)._followed(rests[0])

    def _regressed(self, versions: np.ndarray) -> tuple[ridge.Ridge, np.ndarray]:
        """Return the fit to some versions of the series, and what it leaves of each."""
        terms = self.terms
        design = terms.design(self.rows)
        no_terms = np.zeros(len(terms))
        usual_effects = self.usual.effects if self.usual else no_terms
        differences = versions
        if self.usual:
            differences = versions - explained(
                design, np.tile(usual_effects, (len(self.priors), 1, 1))
            )
        products, counts = effects.products(
            design, differences, self.surplus, self.own_filters, len(terms)
        )
        groups = ridge.Groups(
            numbers=terms.numbers,
            partners=terms.partners,
            admissions=terms.admissions,
            is_basic=terms.is_basic,
            usual=self.usual.priors if self.usual else no_terms,
            usual_weight=no_terms + _USUAL_WEIGHT * bool(self.usual),
        )
        fit = ridge.ridge(products, counts, self.priors, groups, _RIDGE_STEPS)
        fit.effects[:] += usual_effects
        return fit, versions - explained(design, fit.effects)

    def _followed(self, rest: np.ndarray) -> Self:
        """Return the estimate with the best filter and the outliers of what the effects leave."""
        rows = self.rows
        level = Level.start(BANK, [], self.longest_period, rows.sizes, REGRESSION_HORIZON + 1)
        nothing = Regression.known(self.own_filters, np.empty((rows.n_series, 0)))
        tracks = anchor.follow(
            Terms([], [], [], []).design(rows),
            rest,
            BANK.for_trials,
            level.arrays(),
            nothing.arrays(),
            1 / self.longest_period,
        ).main
        # Shifts that come time and again are what the series does. Were they all left out, the
        # steps that remain could add up to a wave far larger than the series.
        surplus = tracks[:, anchor.T_SURPLUS].copy()
        n_shifts = rows.column(0).count(surplus < 0)
        surplus[(surplus < 0) & rows.each(n_shifts > _MOST_SHIFTS)] = 0.0
        best = level.records[:, REGRESSION_HORIZON, filters.WEIGHT].argmax(axis=1)
        return replace(
            self,
            own_filters=np.ascontiguousarray(BANK.filters.T[best]),
            surplus=surplus,
            rest=rest,
            tracks=tracks,
        )


def _step_sizes(values: Ragged) -> np.ndarray:
    steps = values.observed().diff()
    return np.nan_to_num(steps.like(np.abs(steps.values)).mean())


def first_priors(terms: Terms, usual: Usual | None) -> np.ndarray:
    if usual:
        return usual.priors
    # Where the rows cannot tell an input from its logarithm, the power law holds further out.
    has_logarithm = terms.partners > terms.numbers
    return np.where(has_logarithm, _FIRST_PRIOR / 100, _FIRST_PRIOR)
