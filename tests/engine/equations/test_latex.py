"""What is printed is read back, and must compute what the step computes on plain numbers."""

import shutil
import subprocess
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from reader import compute, glossary

import reafference as rf
from reafference.engine.compiler.tracing import Names
from reafference.spec.generalisation import generalised
from reafference.spec.model import Model, Varying
from reafference.spec.varying_parameters import with_varying

HEADINGS = dict.fromkeys(["rotated", "clamped", "none", "channel"], "On a reach:")
HEADINGS |= {"proprio_probe": "On a probe of the felt hand:", "visual_probe": "On a visual probe:"}
HEADINGS |= {"night": "Between sessions:", "pause": "In a pause:"}
REACHERS = [name for name, model in rf.MODELS.items() if model.table == "reach"]
DRAWS = (0.7, -1.3, 0.4)
SCALAR = {"x": rf.State("x")}
ARRAYS = {
    "v": rf.State("v", start=lambda p: np.zeros(3)),
    "M": rf.State("M", start=lambda p: np.eye(3)),
}


def upright(name):
    return rf"\mathrm{{{name}}}".replace("_", r"\_")


def shape_of(state, p):
    if state.numerical:
        return state.start({name: np.array([value]) for name, value in p.items()}).shape[1:]
    return np.shape(state.start(Names(p.get)))


def assert_faithful(model, text=None, cases=HEADINGS, seed=0):
    text, random = text or rf.latex(model), np.random.default_rng(seed)
    p = {name: random.uniform(0.2, 0.9) for name in model.parameters}
    states = {}
    for name, state in model.states.items():
        value = random.uniform(0.2, 1.5, shape_of(state, p))[()]
        states[name] = value @ value.T if state.covariance else value
    columns = defaultdict(lambda: random.uniform(-2, 2))
    symbols, size = glossary(text), max(len(np.atleast_1d(v)) for v in states.values())

    for case in cases:
        turns = Counter()

        def noise(sd, turns=turns):
            turns[np.sum(sd)] += 1
            return sd * DRAWS[turns[np.sum(sd)] - 1]

        def drawn(variance, turn):
            return (
                np.sqrt(np.diag(variance)[:, None] if np.ndim(variance) else variance)
                * DRAWS[turn - 1]
            )

        copies = {name: np.copy(value)[()] for name, value in states.items()}
        given = Names(copies.get), Names(p.get), Names(columns.__getitem__)
        expected = model.task.advance(case, *given, noise)
        known = {upright(name): value for name, value in columns.items()}
        known |= {
            symbols[name]: value[:, None] if np.ndim(value) == 1 else value
            for name, value in (columns | p | states).items()
            if name in symbols
        }
        read = compute(text, HEADINGS[case], case, known, drawn, size)
        for name, value in (states | expected).items():
            symbol = symbols.get(name, upright(name))
            printed = (
                read.get(rf"{symbol}^{{\prime}}", states[name]) if name in states else read[symbol]
            )
            value = np.broadcast_to(value, np.shape(states.get(name)))
            assert np.squeeze(printed) == pytest.approx(value, rel=1e-4), (case, name, text)


@pytest.fixture
def declared(tmp_path):
    """A learner whose step has this body, loaded from a file."""

    def declare(body, states=SCALAR):
        starts = {"x": "0.0", "v": "np.zeros(3)", "M": "np.eye(3)"}
        own = ", ".join(f"{n}=rf.State('{n}', start=lambda p: {starts[n]})" for n in states)
        (tmp_path / "own.py").write_text(
            "import numpy as np\nimport reafference as rf\n"
            f"@rf.learner('own', states=dict({own}), "
            "parameters={n: rf.rate(n) for n in ('a', 'k', 'pull')})\n"
            "def own(state, p, trial, noise):\n    " + body.replace("\n", "\n    ") + "\n"
        )
        return rf.load_model(tmp_path / "own.py")

    return declare


@pytest.mark.parametrize("name", REACHERS)
def test_a_built_in_learner_prints_what_it_computes_with_its_own_names(name):
    text = rf.latex(name)
    assert_faithful(rf.MODELS[name], text)
    assert "lack the step's own names" not in text


def test_the_reading_notices_a_wrong_equation():
    wrong = rf.latex("two-state").replace(r"- B_{\mathrm{slow}}", r"+ B_{\mathrm{slow}}")
    with pytest.raises(AssertionError, match="slow"):
        assert_faithful(rf.MODELS["two-state"], wrong)


def test_the_bayesian_learner_keeps_its_matrices():
    text = rf.latex("bayesian").replace(r"\mathbf", "").replace(r"\,", "")
    text = text.replace("{", "").replace("}", "")
    assert r"K &= PH^\top(HPH^\top + R)^-1" in text
    assert r"\endpmatrix &= A(r + K(z - Hr))" in text
    assert "P starts at a value whose computation is not shown" in text


def random_expression(random, depth, leaves, forms):
    if not depth:
        return random.choice(leaves)
    below = (random_expression(random, random.integers(depth), leaves, forms) for _ in range(3))
    return f"({random.choice(forms).format(*below)})"


ENTRYWISE = ["{} + {}", "{} - {}", "{} * {}", "{} / (3 + abs({}))", "-{}", "{} ** 2", "{} / p.k"]
ENTRYWISE += ["p.a * {}", "{} * -1.5", "1 - {}", "np.tanh({})", "np.maximum({}, {})"]
ENTRYWISE += ["(2 + np.sin({})) ** p.a", "np.clip({}, -p.a, 2)", "({} > 0.3) * p.k", "2e-7 * {}"]


@pytest.mark.parametrize("seed", range(3))
def test_parentheses_hold_in_any_expression(declared, seed):
    random = np.random.default_rng(seed)
    leaves = ["state.x", "p.a", "p.pull", "cursor", "trial.dose", "p.k / hand"]
    vectors = [
        "state.v",
        "(state.v * p.a)",
        "(state.v * np.array([hand, 1, p.k]))",
        "(state.v @ state.M)",
    ]
    algebra = [
        "state.M @ {}",
        "(state.M.T + p.a) @ {}",
        "({} @ {}) * {}",
        "{}.sum() + {}",
        "{}[1] * {}",
    ]
    algebra += [
        "(state.M - np.outer({}, {})).sum(axis=0)",
        "(state.M * {}) @ {}",
        "({}[:, None] * state.M) @ {}",
    ]
    for _ in range(8):
        x = random_expression(random, 5, leaves, ENTRYWISE)
        v = random_expression(random, 4, vectors, ENTRYWISE + algebra)
        model = declared(
            f"hand, cursor = trial.reach(state.x)\nreturn dict(x={x}, v={v})", SCALAR | ARRAYS
        )
        text = rf.latex(model, cases="rotated")
        assert "lack the step's own names" not in text
        assert_faithful(model, text, ["rotated"], seed)


AWKWARD = {
    "reassigned": "x = state.x\nx = p.a * x\nx -= p.k * c\nx *= x\nreturn {'x': x + x}",
    "branches": "if trial.clamped:\n    return {}\ne = c if trial.seen else 0\nreturn {'x': e}",
    "loop": "s = 0\nfor n in range(3):\n    s = s + n * p.a ** n * c\nreturn {'x': s}",
    "helper": "def f(y, by=2):\n    z = y * by\n    return z * z\nreturn {'x': f(c) - f(h, 3)}",
    "two draws": "n = noise(p.a)\nreturn {'x': n * n - noise(p.a), 'aim_report': n}",
    "same letter": "a = p.a + 1\nk = trial.k * p.k\nreturn {'x': a * k / p.a}",
    "in place": "v = state.v\nw = v * p.a\nw[0] = c\nw += v\nreturn {'v': w, 'x': w[0] + w[1]}",
    "other calls": "return {'M': np.kron(np.eye(3), [[p.a]]), 'v': np.cumsum(state.v)[::-1]}",
    "array of draws": "return {'v': state.v + noise(p.a * np.array([1, 2, 3]))}",
    "a number for an array": "return {'v': c}",
    "long": "return {'x': " + " - ".join(f"np.cos({n} * c + p.pull)" for n in range(2, 12)) + "}",
}


@pytest.mark.parametrize("body", AWKWARD.values(), ids=AWKWARD)
def test_awkward_steps_are_printed_faithfully(declared, body):
    model = declared(f"h, c = trial.reach(state.x)\n{body}", SCALAR | ARRAYS)
    text = rf.latex(model)
    assert "lack the step's own names" not in text
    assert_faithful(model, text)


def test_a_file_edited_since_loading_cannot_change_the_equations(declared, tmp_path):
    model = declared(
        "_, miss = trial.reach(state.x)\nstep = p.k * miss\nreturn {'x': state.x - step}"
    )
    assert upright("step") in rf.latex(model)
    file = tmp_path / "own.py"
    file.write_text(file.read_text().replace("- step", "+ 2 * step"))
    assert "lack the step's own names" in rf.latex(model)
    assert_faithful(model)


def test_a_step_with_no_source_is_printed_from_its_graph():
    names = {}
    exec("def step(s, p, t, noise): return {'x': -s.x**2 / p.a - t.reach(s.x)[1]}", names)
    assert_faithful(rf.learner("own", states=SCALAR, parameters={"a": rf.rate("a")})(names["step"]))


@pytest.mark.parametrize(("name", "repeats"), [("x", 100), ("_unnamed", 2000)])
def test_what_would_fill_pages_is_not_printed(declared, name, repeats):
    body = f"X = trial.reach(0)[0]\nfor _ in range({repeats}):\n    X = np.sin(X)\nreturn dict(x=X)"
    assert "the equations are too long to print." in rf.latex(declared(body.replace("X", name)))


def test_symbols_and_cases_can_be_chosen():
    chosen = {"retention": r"\alpha", "learning": "x", "error": "$E$", "rotation": r"\rho"}
    text = rf.latex("one-state", symbols=chosen, cases=["rotated", "none"])
    assert r"\alpha\,\tilde{x} - x\,E" in text
    assert r"h + \rho" in text
    assert "clamp" not in text
    assert_faithful(rf.MODELS["one-state"], text, ["rotated", "none"])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("one-state", {"symbols": {"retenion": "a"}}, "Did you mean 'retention'"),
        ("one-state", {"symbols": {"retention": "a", "bias": "a"}}, "a symbol of its own"),
        ("one-state", {"cases": ["clamp"]}, "Did you mean 'clamped'"),
        ("stochastic", {"cases": ["none"]}, "Only models of reaches"),
        (Model(name="stored", description=""), {}, "stored result"),
    ],
)
def test_bad_requests_are_refused(model, options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.latex(model, **options)


@pytest.mark.parametrize(
    ("name", "result", "expected"),
    [
        ("minimum-variance", r"\hat{x}", 0.2 * 3 + 0.8 * -2),
        ("competitive", r"\hat{x}", -2),
        ("weighted-delta", r"\Delta_{\mathrm{visual}}", 0.1 * 0.8 * (-2 - 3)),
        ("variance-weighted-delta", r"\Delta_{\mathrm{auditory}}", 0.1 * 1 * (3 + 2)),
    ],
)
def test_a_rule_for_cues_prints_what_it_computes(name, result, expected):
    text = rf.latex(name)
    given = {"x_visual": 3, "x_auditory": -2, "V_visual": 4, "V_auditory": 1, "learning": 0.1}
    known = {symbol: given[name] for name, symbol in glossary(text).items() if name in given}
    assert compute(text, "every cue.*?:", "", known, None)[result] == pytest.approx(expected)


def test_what_is_not_derived_is_marked():
    assert "not derived" not in rf.latex("two-state")
    for model in "arm-observer", "weighted-delta", generalised(rf.MODELS["two-state"]):
        assert "not derived from its code" in " ".join(rf.latex(model).split())


def test_a_parameter_that_varies_is_said_to():
    model = rf.vary("one-state", learning="session")
    for each in model, with_varying(model, (Varying("learning", "session", ("1", "2")),)):
        text = rf.latex(each)
        assert "learning has a value for each level of the column session" in text
        assert_faithful(rf.MODELS["one-state"], text)


def hostile_text():
    text = r"50% & #1 of $x_{y}^2 \input{secret} ~ <λ> [a]"
    parameters = {**rf.MODELS["one-state"].parameters, "bias": rf.offset(text)}
    return rf.latex(replace(rf.MODELS["one-state"], name=text, source=text, parameters=parameters))


def test_text_stays_text():
    assert r"\input" not in hostile_text()
    assert hostile_text().count(r"\textbackslash{}input\{secret\}") == 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_model_compiles(tmp_path):
    body = "\n\n".join([*map(rf.latex, rf.MODELS), hostile_text()])
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "-draftmode", "all.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
