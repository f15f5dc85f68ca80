"""Report formats. A report reads only the result of a run. `formats.FORMATS` lists the formats of `check`."""
