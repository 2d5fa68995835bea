from .execution_context import execution as execution
from .posterior import ConvergenceError as ConvergenceError
from .posterior import Posterior as Posterior
