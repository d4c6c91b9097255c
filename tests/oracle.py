"""The four core learners written a second time, sharing no code with the package.

Every quantity is a vector of weights on (1, draw, draw, ...), so all responses and states together
form one dense Gaussian, whose likelihood needs no Kalman filter.
"""

from types import SimpleNamespace

import numpy as np
from scipy.linalg import solve_discrete_are
from scipy.stats import multivariate_normal
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

STATES = {"one-state": 1, "two-state": 2, "bayesian": 3, "mle": 3}
DRAWS = 3  # the most that one row uses
H = np.array([[1.0, 0, 1], [0, 1, 1]])


class Learner:
    def __init__(self, model, params):
        self.model, self.p = model, SimpleNamespace(**params)
        p, self.session = self.p, None
        if model == "two-state":
            self.retention = np.array([p.fast_retention, p.slow_retention])
            self.learning = np.array([p.fast_learning, p.slow_learning])
        else:
            self.retention = np.full(STATES[model], params.get("retention", 1.0))
            self.learning = np.array([params.get("learning")])
        if model == "bayesian":
            self.Q = np.diag([p.visual_drift_sd, p.proprio_drift_sd, p.motor_drift_sd]) ** 2
            self.R = np.diag([p.visual_sd, p.proprio_sd]) ** 2 + p.motor_sd**2
            self.P = solve_discrete_are(p.retention * np.eye(3), H.T, self.Q, self.R)

    def row(self, row, x, one, draws):
        """The state on entering the row, the response's name and weights, and the next state."""
        p, haith = self.p, self.model in ("bayesian", "mle")
        if self.session is not None and row.session != self.session:
            x = p.overnight * x
        elif row.break_before:
            x = self.retention[:, None] ** p.break_trials * x
        self.session = row.session

        if row.trial_kind != "reach":
            if not haith:
                return x, None, None, x
            report = p.report_bias * one + p.report_sd * draws[0]
            if row.trial_kind == "visual_probe":
                return x, "visual_report", report - x[0], x
            return x, "hand_report", report + row.proprio_shift * one - x[1], x

        command = -x[0] - x[2] if haith else x.sum(0)
        if row.fb_mode == "channel":
            hand = cursor = 0 * one
            response = "compensation", p.compensation_gain * command + p.compensation_sd * draws[0]
        else:
            hand = command + p.force_gain * row.force * one + p.motor_sd * draws[0]
            cursor = row.clamp * one if row.fb_mode == "clamped" else hand + row.rotation * one
            response = "hand_angle", hand + p.bias * one
        seen = row.fb_mode != "none"
        if not haith:
            after = self.retention[:, None] * x - seen * np.outer(self.learning, cursor)
            return x, *response, after + p.state_sd * draws[1 : 1 + len(x)]
        v = cursor + p.visual_sd * draws[1]
        felt = hand + row.proprio_shift * one + p.proprio_sd * draws[2]
        rule = self.bayesian if self.model == "bayesian" else self.mle
        return x, *response, rule(x, command, v, felt, seen)

    def bayesian(self, r, command, v, felt, seen):
        used = [0, 1] if seen else [1]
        z, h, R = np.array([v - command, felt - command])[used], H[used], self.R[np.ix_(used, used)]
        K = np.linalg.solve(h @ self.P @ h.T + R, h @ self.P).T
        self.P = self.p.retention**2 * (self.P - K @ h @ self.P) + self.Q
        return self.p.retention * (r + K @ (z - h @ r))

    def mle(self, r, command, v, felt, seen):
        p, (rv, rp, ru) = self.p, r
        visual_share = p.visual_sd**2 / (p.visual_sd**2 + p.proprio_sd**2)
        gap = seen * ((v - rv) - (felt - rp))
        estimate = felt - rp + (1 - visual_share) * gap
        shift = p.recalibration * gap
        return np.array(
            [
                rv + visual_share * shift,
                rp - (1 - visual_share) * shift,
                ru + p.learning * (estimate - command - ru),
            ]
        )


class Dense:
    def __init__(self, model, table, params):
        basis = np.eye(1 + DRAWS * len(table))
        learner, x = Learner(model, params), np.zeros((STATES[model], len(basis)))
        self.states, self.given, self.values, self.rows = [], [], [], []
        for t, row in enumerate(table.itertuples()):
            entering, name, weights, x = learner.row(row, x, basis[0], basis[1 + DRAWS * t :])
            self.states.append(entering)
            if name and not np.isnan(getattr(row, name)):
                self.given.append(weights)
                self.values.append(getattr(row, name))
                self.rows.append(t)
        self.given, self.values, self.rows = map(np.array, (self.given, self.values, self.rows))
        self.mean, self.covariance = self.given[:, 0], self.given[:, 1:] @ self.given[:, 1:].T

    def loglik(self):
        return multivariate_normal(self.mean, self.covariance).logpdf(self.values)

    def conditional(self, weights, through):
        """The mean and SD of each row of `weights`, given the responses up to row `through`."""
        used = self.rows <= through
        cross = weights[:, 1:] @ self.given[used, 1:].T
        gain = np.linalg.solve(self.covariance[np.ix_(used, used)], cross.T).T
        variance = (weights[:, 1:] ** 2).sum(1) - (gain * cross).sum(1)
        return weights[:, 0] + gain @ (self.values - self.mean)[used], np.sqrt(variance.clip(0))


def statsmodels_loglik(model, table, params):
    """By statsmodels' filter, on a state that also holds each row's draws."""
    n, size, rows = STATES[model], STATES[model] + DRAWS, len(table)
    basis, learner = np.eye(1 + size), Learner(model, params)
    design, transition = np.zeros((1, 1 + size, rows)), np.zeros((size, 1 + size, rows))
    values = np.full(rows, np.nan)
    for t, row in enumerate(table.itertuples()):
        _, name, weights, after = learner.row(row, basis[1 : 1 + n], basis[0], basis[1 + n :])
        transition[:n, :, t] = after
        if name:
            design[0, :, t], values[t] = weights, getattr(row, name)
    fresh = np.diag([0.0] * n + [1.0] * DRAWS)
    peer = KalmanFilter(k_endog=1, k_states=size, tolerance=0)
    peer.bind(values)
    peer["obs_intercept"], peer["design"] = design[:, 0], design[:, 1:]
    peer["state_intercept"], peer["transition"] = transition[:, 0], transition[:, 1:]
    peer["selection"], peer["state_cov"] = np.eye(size), fresh
    peer.initialize_known(np.zeros(size), fresh)
    return peer.loglike()
