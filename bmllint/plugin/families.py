"""The public names for rules that check one model family."""

from bmllint.families.mlp.activations import ACTIVATIONS, SOFTMAX_ACTIVATIONS
from bmllint.families.mlp.declaration import Mlp
from bmllint.families.mlp.engine import MlpEngine
from bmllint.families.svm.declaration import KERNEL_PARAMETERS, Svm
from bmllint.families.svm.engine import SvmEngine
from bmllint.families.trees.declaration import TABLES, TreeNodes, Trees
from bmllint.families.trees.engine import TreeEngine
