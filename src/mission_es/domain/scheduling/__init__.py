"""Admission control: which queued node runs next, and why the others wait."""
