"""Combines forecasts of next month's sea temperature off Peru, from a DataFrame.

usage: combine_forecasts.py [PICTURE.png]
"""

import sys
from pathlib import Path

import bregot
import pandas as pd

years = pd.read_csv(Path(__file__).parent / "demo" / "elnino.csv", index_col="YEAR")
months = pd.date_range(f"{years.index[0]}-01", periods=years.size, freq="MS")
temperature = pd.Series(years.to_numpy().ravel(), months)

# Each column uses earlier months only. Where it is NaN for lack of them, its learner sleeps.
usual = temperature.groupby(months.month).transform(lambda past: past.expanding(5).mean().shift())
anomaly = temperature - usual
forecasts = pd.DataFrame(
    {
        "last month": temperature.shift(1),
        "last year": temperature.shift(12),
        "same trend": 2 * temperature.shift(1) - temperature.shift(2),
        "usual": usual,
        "usual + anomaly": usual + anomaly.shift(1),
        "usual + its trend": usual + 2 * anomaly.shift(1) - anomaly.shift(2),
    }
)

mix = bregot.Aggregator(forecasts.columns, loss="square")
trace = mix.replay(forecasts, temperature, weights=True)

compared = forecasts.assign(**{"equal weights": forecasts.mean(axis=1), "mixture": trace.forecasts})
errors = compared.sub(temperature, axis=0).dropna()
print(f"RMSE in °C from {errors.index[0]:%Y} to {errors.index[-1]:%Y}")
for name, error in ((errors**2).mean() ** 0.5).sort_values().items():
    print(f"  {name:20}{error:.3f}")

if len(sys.argv) > 1:
    from bregot.plotting import plot
    from matplotlib import pyplot as plt

    figure, (above, below) = plt.subplots(2, figsize=(9, 6), layout="constrained")
    plot(trace, ax=above)
    plot(mix, ax=below)
    figure.savefig(sys.argv[1])
