"""Where each distinct sequence lies in the reference, and which class it goes to."""
