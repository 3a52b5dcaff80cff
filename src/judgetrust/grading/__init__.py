"""Code graders, and the stack that obeys the trust record."""
