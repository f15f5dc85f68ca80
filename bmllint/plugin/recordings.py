"""For rules on recordings."""

from bmllint.comparison.recording_results import LimitViolation, RangeViolation, RecordingResult, UnreadableRecording

__all__ = ["LimitViolation", "RangeViolation", "RecordingResult", "UnreadableRecording"]
