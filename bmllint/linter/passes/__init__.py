"""One pass for each kind of evidence that a model is checked against."""
