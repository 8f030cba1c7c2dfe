"""What the workflows return, and the findings that go with it."""
