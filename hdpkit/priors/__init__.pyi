from .rising import log_rising as log_rising
from .stirling import log_stirling_row as log_stirling_row
from .stirling import log_stirling_table as log_stirling_table
