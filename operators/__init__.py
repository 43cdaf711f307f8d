"""The operators. Each has a poll, its options, and one call of a job."""
