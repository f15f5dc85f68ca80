"""For rules on generated Structured Text."""

from bmllint.workspace.generated_problems import EditedCode, OrphanedCode, StaleCode
