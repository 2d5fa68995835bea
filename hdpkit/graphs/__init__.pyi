from .decomposable import DecomposableGraph as DecomposableGraph
from .decomposable import NotDecomposableError as NotDecomposableError
from .normal import HyperT as HyperT
from .normal import NormalHIW as NormalHIW
from .wishart import HyperInverseWishart as HyperInverseWishart
from .wishart import complete_matrix as complete_matrix
