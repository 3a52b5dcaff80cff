"""Find out whether to believe the LLM judge that grades your AI agent."""
