"""The list of model families."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bmllint.model.family import Family, XmlFamily

# Written out because the configuration is validated before numpy is imported.
FAMILY_KEYS = ("mlp", "svm", "trees", "pca", "kmeans")


@cache
def load_xml_families() -> tuple[XmlFamily, ...]:
    """Return the families that have an XML layout."""
    from bmllint.families import mlp, svm, trees

    return mlp.FAMILY, svm.FAMILY, trees.FAMILY


def load_families() -> tuple[Family, ...]:
    """Return all families, in the order of `FAMILY_KEYS`."""
    from bmllint.families import kmeans, pca

    return *load_xml_families(), pca.FAMILY, kmeans.FAMILY


def normalize_attribute_value(tag: str, attribute: str, text: str) -> str:
    """Map all equivalent spellings of an XML attribute value to one."""
    if attribute == "modelName":
        return text.lower()
    for family in load_xml_families() if attribute.startswith("str_") else ():
        text = family.declaration_class.normalize_attribute_value(tag, attribute, text)
    return text
