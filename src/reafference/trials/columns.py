"""The trial table's columns and the words that they may hold."""

WORDS = {
    "trial_kind": (
        "reach", "proprio_probe", "visual_probe", "missing", "demo", "aim_report_only", "other",
    ),
    "fb_mode": (
        "veridical", "rotated", "clamped", "none", "channel", "mirror", "gain", "other", "unknown",
    ),
    "instr_strategy": (
        "unspecified", "allowed", "forbidden", "maintain", "remove", "given_with_angle",
    ),
}  # fmt: skip

# A `missing` trial is a reach whose record was lost.
MOVEMENTS = ("reach", "missing")

PERTURBATIONS = ("rotation", "clamp", "force", "proprio_shift")
RESPONSES = ("hand_angle", "hand_report", "visual_report", "aim_report", "compensation")
NUMBERS = ("trial", "cycle", "target_angle", *PERTURBATIONS, *RESPONSES)
FLAGS = ("break_before", "excluded_by_authors")
LABELS = ("subject", "group", "session")

KNOWN = (*LABELS, *WORDS, *NUMBERS, *FLAGS)
