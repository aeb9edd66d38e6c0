"""ANFIS, the neuro-fuzzy baseline."""

from sktime_bel._docs import documented
from sktime_bel.regressors._neurofuzzy import SingleSystemRegressor


@documented()
class ANFISRegressor(SingleSystemRegressor):
    """Jang's adaptive neuro-fuzzy inference system, with hybrid learning.

    It departs from the textbook where that one breaks: the consequents are shrunk toward one
    linear model, and only that model extrapolates far beyond the training data.

    Parameters
    ----------
    n_memberships : int
        How finely a grid divides each input: the number of its membership functions.
    partition : {"auto", "grid", "cluster"}
        Where the rules lie: one for every combination of memberships (128 at most), or for each
        k-means cluster. ``"auto"`` takes a grid if it has at most 16 rules and ``n_rules`` is None.
    n_rules : int or None
        How much the model can bend: the number of clusters. None takes 12, or one for every 10 rows
        if that is fewer.
    n_directions : int or None
        With more columns than this, the rules look along this many learned directions, and only
        the linear model sees each column. None takes 8 once there are more than 32 columns.
    membership : {"gaussian", "bell"}
        Shape of the membership functions.
    max_iter : int
        Epochs: minibatch steps for the premises, then least squares for the consequents.
        The epoch with the least cross-validated error is kept.
    learning_rate : float
        Adam's first step size for the premises. It decays to 0.
    ridge : float or None
        How strongly the rules are held to one linear model. None chooses it by cross-validation.
    forgetting : float
        How fast online learning forgets: what is left of a row's weight after each later row.
    n_lags : int or None
        How many leading columns are the target's lags. None means all.
    random_state : int, RandomState or None
        Seed of the clustering and the minibatches.

    Attributes
    ----------
    n_rules_ : int
        The number of rules.
    ridge_ : float
        The ridge that was used.
    loss_curve_ : list of float
        Cross-validated squared error over the linear model's: at the start, then at each epoch.
        With learned directions, only that at the end.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_bel.regressors import ANFISRegressor
    >>> X = np.random.default_rng(0).uniform(-2, 2, size=(500, 2))
    >>> anfis = ANFISRegressor().fit(X, X[:, 0] * X[:, 1])
    >>> anfis.n_rules_, anfis.predict([[1.0, 1.5]]).round(1)
    (4, array([1.5]))

    References
    ----------
    Jang, J.-S. R. (1993). ANFIS: adaptive-network-based fuzzy inference system. IEEE Transactions
    on Systems, Man, and Cybernetics 23(3), 665-685. doi:10.1109/21.256541
    """

    def __init__(
        self,
        *,
        n_memberships: int = 2,
        partition: str = "auto",
        n_rules: int | None = None,
        n_directions: int | None = None,
        membership: str = "gaussian",
        max_iter: int = 5,
        learning_rate: float = 0.03,
        ridge: float | None = None,
        forgetting: float = 1.0,
        n_lags: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_memberships = n_memberships
        self.partition = partition
        self.n_rules = n_rules
        self.n_directions = n_directions
        self.membership = membership
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.ridge = ridge
        self.forgetting = forgetting
        self.n_lags = n_lags
        self.random_state = random_state
