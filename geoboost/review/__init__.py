"""The pages for labelling and reviewing, and the verdicts that they store."""
