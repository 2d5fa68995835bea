from .narrative import narrate as narrate
from .plots import draw as draw
from .settings import Outputs as Outputs
from .tables import compare as compare
from .tables import tabulate as tabulate
