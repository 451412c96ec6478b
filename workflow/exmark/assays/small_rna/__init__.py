"""Small RNA: trim and collapse reads, match each distinct sequence, and count genes and peaks."""
