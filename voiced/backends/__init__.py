"""The assistants that a request can go to."""
