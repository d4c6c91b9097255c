"""What a name or a word suggests, in the languages that labs most often write in.

A word is only one piece of evidence. A column in any other language is judged by what it holds.
"""

import re
import unicodedata
from functools import lru_cache

STEMS = {
    "person": (
        r"particip\w*|partecipant\w|subje[ck]t\w?|su[jg]e[ti]+o?|soggetto|teilnehmer\w*|proband\w*"
        r"|(versuchs|proef|forsoks|forsogs)perso+n|deelnemer|delta[gk]\w*|uczestnik|katilimci"
        r"|volunteer|worker|prolific|участник|испытуемыи|被试|被試|被験者|参加者|受试者"
    ),
    "person?": (
        r"sub|subj|sbj|ss|sn|sid|pid|ppid|ppt|ppn|pp|vp|vpn|id|part|person|patient|user|array"
        r"|observer|initials"
    ),
    "group": r"group\w?|grp|grup+[oe]|groep|cohort",
    "session": (
        r"sess?|ses+i\w*|sessao|sitzung|seance|seduta|visit\w?|besuch|days?|jour\w*|giorno|dzien"
        r"|paiva|сессия|день|日|天|セッション"
    ),
    "session?": r"tag|dia|dag",  # which are also English words
    "block": (
        r"blo[ck]+\w*|bloque|blocco|blk|bn|runs?|runde|round|set|cycle|epoch|phase|fase|stage"
        r"|section|abschnitt|etap\w|loop|rep|repeat|repetition|блок|ブロック"
    ),
    "trial": (
        r"trials?|trl|tn|essai|ensayo|ensaio|tentativ\w|intento|prova|prueba|versuch|durchgang"
        r"|poging|proba|forsok|проба|试次|試行"
    ),
    "target": r"ti|targ|targets?|tgt|ziel|cible|objetivo|alvo|bersaglio|doel|цель|目标",
    "hand": r"ha|theta|hand|reach|main|mano|mao|deviation|abweichung|endpoint",
    "rotation": r"ri|schedule|rot\w*|pert\w*|distort\w*|drehung|vmr",
    "feedback": (
        r"fbi?|vf|vfb|feedback|cursore?|curseur|vision|ruckmeldung|retour|retroalimentacion"
    ),
    "clamp": r"\w*clamp\w*",
    "channel": r"channel|chan|kanal|canal",
    "jump": r"jump\w*|sprung|saut|salto",
    "clock": r"time|timestamp|datetime|onset|elapsed|clock|started|zeitstempel|horodatage",
    # What varies in any experiment, and is neither a person nor a day.
    "condition": r"cond\w*|bedingung|task|modality|type|drug|stim\w*|instruct\w*",
    "outcome": (
        r"rewards?|belohnung|recompens\w|bonus|punish\w*|incentive|points|score|hit|success"
        r"|correct|accuracy|valid"
    ),
    "screen": (
        r"fix|fixation|fixacion|kreuz|cross|instru[ckz]\w*|consigne|anleitung|welcome|willkommen"
        r"|intro|consent|debrief|goodbye|thanks|break|pause|rest|iti|isi|blank|preload"
        r"|fullscreen|survey|questionnaire|screen|message|calibration"
    ),
    "visual": r"vis|visual|visuel\w*|light|licht|flash|luz",
    "auditory": r"aud|audio|audit\w+|sound|beep|tone|ton|son|sonido",
    "haptic": r"hap|hapti\w+|touch|tact\w*",
    "vestibular": r"vest|vestib\w*",
    "proprio": r"prop|proprio\w*",
    "reliability": r"snr|rel|reliab\w*|noise|coh\w*|blur|contrast|level",
    "answer": r"resp|respons\w|answer|report|choice|key|keys|judg\w*|antwort|reponse|respuesta",
    "lost": (
        r"timeout|timed|miss\w*|lost|invalid|abort\w*|slow|fast|late|early"
        r"|soon|error|fail\w*|bad"
    ),
}
SENSES = ("visual", "auditory", "haptic", "vestibular", "proprio")
# Words that may stand beside one of those without changing what it names.
FILLERS = re.compile(
    r"ids?|n|no|nr|num|numb?er|numero|nummer|code|name|index|idx|count\w*|label|private|public"
    r"|this|total|current|in|of|de|du|del|is|has|show|shown|visible|vis|visual|on|flag|type|i"
    r"|angle|ang|angulo|winkel|deg|degrees|grad|dir|direction|theta|pos|position|loc|location"
    r"|size|pid|rad|radians|编号|番号"
)
NEGATIONS = (
    r"no|non|none|not|without|off|hidden|hide|invisible|kein\w*|ohne|sans|sin|senza|sem|geen"
)


@lru_cache(50_000)
def words(name: str) -> tuple[str, ...]:
    """The words of a name such as trialNum, "Día 2" or trials.thisN, without case or accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced.casefold()))
    return tuple(re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", plain)))


def mentions(name: object, *ideas: str) -> bool:
    """Whether any word of a name is one for these ideas, alone or joined to fillers."""
    return any(_spells(word, idea) for word in words(str(name)) for idea in ideas)


def names(name: object, idea: str) -> bool:
    """Whether a name says this and nothing else: "Participant ID" does, "Participant Age" not."""
    rest = [word for word in words(str(name)) if not _spells(word, idea)]
    return mentions(name, idea) and all(map(FILLERS.fullmatch, rest))


def denies_feedback(value: object) -> bool:
    """Whether a word such as no_feedback, NoCursor or "ohne Feedback" says that none was shown."""
    feedback = STEMS["feedback"]
    pattern = rf"\b(({NEGATIONS}) ?(visual ?)?({feedback})|({feedback}) ?({NEGATIONS}))\b"
    return re.search(pattern, " ".join(words(str(value)))) is not None


@lru_cache(50_000)
def _spells(word: str, idea: str) -> bool:
    joined = rf"(no|show|has|is)?({STEMS[idea]})({FILLERS.pattern})?"
    short = len(word) < 5 and word.isascii()  # too short to be two words, without false finds
    return re.fullmatch(STEMS[idea] if short else joined, word) is not None
