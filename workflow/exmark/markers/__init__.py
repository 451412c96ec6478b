"""What is said about each marker: its table, differential tables and the hand-off to qPCR."""
