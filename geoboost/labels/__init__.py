"""From the user's labels and verdicts to what training can use: sizes, alignment, the labelled area, the audit."""
