"""The incidents that are held out: whoever works on the method does not read them."""

from incidents import unseen_running, unseen_waiting

CASES = unseen_running.CASES + unseen_waiting.CASES
