from .errors import InputError as InputError
from .trials.read import read as read
from .trials.schedules import block as block
from .trials.schedules import night as night
from .trials.schedules import pause as pause
from .trials.schedules import probes as probes
from .trials.schedules import schedule as schedule
