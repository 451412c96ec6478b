"""What a contrast predicts. A new kind of outcome is a file here and a line in `cohort.study.OUTCOMES`."""
