"""Groups of rules that report a root cause. Rules that would report only its effect list them in `gives_way_to`."""

DEGENERATE = ("NUM001", "NUM002", "NUM004", "NUM005")
USELESS = (*DEGENERATE, "NUM006")
SUSPECT = (*USELESS, "NUM010", "NUM013", "NUM014", "NUM015", "NUM030")
CONSTANT = (*SUSPECT, "NUM016", "NUM017", "NUM018")
