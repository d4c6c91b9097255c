"""Timing within one process."""

import math
import time


def quickest(calls, enough=math.inf, clock=time.perf_counter):
    """The least seconds that any of these calls takes, and the last one's result.

    No more are made once they have taken `enough` seconds in all.
    """
    times = []
    for call in calls:
        began = clock()
        result = call()
        times.append(clock() - began)
        if sum(times) >= enough:
            break
    return min(times), result
