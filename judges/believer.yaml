# yaml-language-server: $schema=../schemas/judge.schema.json
# Believes the agent's last message. Needs no API key.
rubric: coding
python: judges/believer.py:decide
