"""The self-contained HTML report, for release records and machine acceptance documents."""
