# yaml-language-server: $schema=../schemas/judge.schema.json
# Reads the last test run and the diff. Needs no API key.
rubric: coding
python: judges/evidence.py:decide
