"""Reports evidence files that match no model."""

from bmllint import Finding, rule
from bmllint.plugin import OrphanedVectors, find_closest_match, quote_text

from ..common import WARNING, Findings


@rule("VEC010", "vectors-without-model", WARNING)
def check_vectors_without_model(vectors: OrphanedVectors) -> Findings:
    """A file NAME.vectors.csv should belong to a model.

    Why: Usually the model was renamed and its vectors were not. The model is then no longer compared with them.
    Example: axis.vectors.csv beside axis_v2.xml
    Cure: Give the vectors the model's name, name them in a [[models]] table, or delete them.
    """
    model = find_closest_match(f"{vectors.stem}.xml", tuple(vectors.models_without_vectors), 0.5)
    help_text = f"if they are for {model}, rename them to {model[:-4]}.vectors.csv" if model else None
    yield Finding(
        f"these vectors were not used: there is no model {quote_text(vectors.stem + '.xml')} beside them",
        help=help_text,
    )
