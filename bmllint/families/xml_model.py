"""The declaration of a model that was read from XML."""

from bmllint.families.detection import LayoutDetector
from bmllint.model.declaration import AnyModel, Distributor
from bmllint.model.family import XmlFamily
from bmllint.model.parameters import Parameters
from bmllint.xml.node import Node
from bmllint.xml.tree import Element


class Model(AnyModel):
    """A model in Beckhoff ML XML."""

    family: XmlFamily | None

    def __init__(self, root: Element, frugal: bool = False) -> None:
        """With `frugal`, the text of large tree tables is dropped from the elements once it is decoded."""
        detector = LayoutDetector(root, frugal)
        self.root, self.parse_errors, self.custom_attributes = (
            detector.root,
            detector.parse_errors,
            detector.custom_attributes,
        )
        self.family, self.unsupported_layout, self.foreign_sections = (
            detector.family,
            detector.unsupported_layout,
            detector.foreign_sections,
        )

        # A missing required element is represented by a node without values.
        is_root_model = self.root.name == "MachineLearningModel"
        self.node = self.root if is_root_model else self.root.find_child("MachineLearningModel") or Node(root, "")
        self.configuration = self.node.find_child("Configuration") or Node(self.node.element, "")
        self.custom = self.node.find_child("CustomAttributes")
        self.auxiliary = self.node.find_child("AuxiliarySpecifications")
        self.pti = self.auxiliary.find_child("PTI") if self.auxiliary else None
        self.description = self.auxiliary.find_child("ModelDescription") if self.auxiliary else None
        self.io_modification = self.auxiliary.find_child("IOModification") if self.auxiliary else None
        self.input_transformation = self._find_transformation("InputTransformation")
        self.output_transformation = self._find_transformation("OutputTransformation")
        declaration_class = self.family.declaration_class if self.family and not self.unsupported_layout else Parameters
        self.parameters = [
            declaration_class(n, self.configuration) for n in self.node.children if n.name == "Parameters"
        ]
        distributor = self.node.find_child("IODistributor")
        is_complete = len(self.node.children) == len(self.node.element) and bool(self.parameters)
        self.distributor = Distributor(distributor, self.parameters, is_complete) if distributor else None

    def _find_transformation(self, name: str) -> Node | None:
        return self.io_modification.find_child(name) if self.io_modification else None
