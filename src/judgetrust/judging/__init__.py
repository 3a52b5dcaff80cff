"""Gets verdicts from judges: prompt, providers, scheduling, batches and cost."""
