"""The incidents that were written with no sight of the method or of its answers."""

from incidents import unseen_running, unseen_waiting

CASES = unseen_running.CASES + unseen_waiting.CASES
