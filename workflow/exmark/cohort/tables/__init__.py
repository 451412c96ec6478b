"""Tables in and out: sample sheets and count matrices as people save them, and our own results."""
