"""The figures that the two papers print. They are shown beside ours, and never computed with."""

from typing import Any

# Lotfi and Akbarzadeh-T (2012)

WINDOWS = {"kp": 184_100, "ae": 135_832, "dst": 184_100}

#: Tables 3 and 6: RMSE, correlation, epochs.
ACCURACY: dict[str, dict[str, tuple[Any, ...]]] = {
    "kp": {
        "DBEL": (0.6838, 0.91189, 3),
        "ANFIS": (0.5023, 0.93803, 60),
        "MLP": (2.7126, 0.87935, 1000),
    },
    "ae": {
        "DBEL": (149.885, 0.99942, 3),
        "ANFIS": (116.6683, 0.99967, 60),
        "MLP": (321.3884, 0.9906, 1000),
    },
    "dst": {
        "DBEL": (8.5084, 0.94351, 5),
        "ANFIS": (4.7391, 0.98143, 50),
        "MLP": (10.1044, 0.9238, 1000),
    },
}

#: Tables 2, 4 and 5: the thresholds, then recall, false and missed at each, in percent.
DETECTION = {
    "kp": (
        (4, 5, 6),
        {
            "DBEL": (32.90, 65.80, 1.29, 74.98, 19.22, 5.80, 82.54, 4.15, 13.31),
            "ANFIS": (84.83, 12.85, 2.32, 79.71, 12.09, 8.21, 69.97, 4.86, 25.17),
            "MLP": (70.59, 23.09, 6.32, 42.25, 38.54, 19.21, 23.72, 8.07, 68.22),
        },
    ),
    "ae": (
        (600, 1000, 1400),
        {
            "DBEL": (99.86, 0.11, 0.00, 17.93, 54.89, 27.17, 43.28, 3.44, 53.27),
            "ANFIS": (10.00, 80.00, 10.00, 15.36, 64.51, 20.14, 45.42, 1.81, 52.78),
            "MLP": (99.95, 0.00, 0.00, 0.00, 10.42, 89.58, 4.14, 0.00, 95.86),
        },
    ),
    "dst": (
        (-25, -50, -100),
        {
            "DBEL": (75.28, 19.69, 5.03, 74.86, 2.75, 22.39, 76.23, 1.45, 22.32),
            "ANFIS": (87.56, 0.00, 12.44, 89.62, 0.19, 10.18, 86.24, 9.54, 4.21),
            "MLP": (59.73, 39.42, 0.85, 45.17, 1.58, 53.25, 51.18, 0.00, 48.82),
        },
    ),
}

# Parsapoor (2018)

#: Table 1: NMSE on the Lorenz series.
LORENZ = {"BELFIS": 4.4e-10, "BELRFS": 5.11e-10, "NARX-Elman": 1.9e-10, "ERNN": 9.9e-10}

#: Table 2: NMSE on yearly sunspots. The paper has ANFIS twice: its own run, and a quoted one.
SUNSPOTS = {
    "BELFIS": 0.098,
    "BELRFS": 0.099,
    "ANFIS": 0.128,
    "LOLIMOT": 0.070,
    "MLP": 0.140,
    "RBF": 0.118,
    "ANFIS, other authors'": 0.111,
    "WNet": 0.086,
    "DRNN": 0.091,
    "LogF-NN": 0.112,
}
