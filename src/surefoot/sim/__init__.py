"""The back-end protocol and one adapter per engine."""
