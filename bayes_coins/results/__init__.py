"""What the workflows return, and the numbers behind their tables and figures."""
