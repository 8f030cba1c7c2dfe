"""What a reader should know before trusting the numbers. Each finding has one stated rule."""
