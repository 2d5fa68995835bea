from .ingest.reading import read_input as read_input
from .ingest.settings import Input as Input
