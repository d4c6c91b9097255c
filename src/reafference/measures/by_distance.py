"""Generalisation: reaches without feedback, against their distance from the trained target."""

import numpy as np
import pandas as pd

from reafference.measures.positions import Averages, Positions
from reafference.trials.runs import is_word, wrap

MOST_DISTANCES, BIN = 37, 15  # beyond so many, distances are rounded to so many degrees


def generalisation(positions: Positions) -> Averages | None:
    """Each person's mean at each `distance`, once training has begun; None if nothing was tested
    away from the trained targets. A distance is positive on the side to which the hand adapts.
    """
    table = positions.table
    if "target_angle" not in table or "hand_angle" not in positions.series:
        return None
    target, trained = table["target_angle"].round(3) % 360, positions.size > 0
    tested = is_word(table, "fb_mode", "none") & (positions.people.so_far(trained) > 0)
    visits = pd.DataFrame({"person": positions.person, "target": target})
    times = pd.Series(trained).groupby([visits["person"], visits["target"]]).transform("sum")
    centre = target.where(times == times.groupby(positions.person).transform("max"))
    centre = centre.groupby(positions.person).transform("first")
    untrained = tested & (times < 0.2 * times.groupby(positions.person).transform("max"))
    if not untrained.any():
        return None
    distance = (wrap((target - centre).to_numpy()) * positions.against).round(1) + 0.0
    distance = np.where(distance == -180, 180, distance)
    if pd.Series(distance[tested]).nunique() > MOST_DISTANCES:
        distance = np.round(distance / BIN) * BIN + 0.0
    return positions.means("hand_angle", tested & ~np.isnan(distance), distance=distance)
