"""Learners and the loop that runs them. They see an env only through its step interface."""
