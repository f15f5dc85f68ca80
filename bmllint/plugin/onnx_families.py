"""For rules on the model families that only an ONNX file can contain."""

from bmllint.families.kmeans.engine import KMeansEngine
from bmllint.families.pca.engine import PcaEngine
from bmllint.families.tree_classifier.declaration import TreeClassifier
from bmllint.families.tree_classifier.engine import TreeClassifierEngine
