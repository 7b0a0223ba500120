"""What an analyst stores beside a result: verdicts, findings, swept squares and cover."""
