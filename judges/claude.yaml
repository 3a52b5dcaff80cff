# yaml-language-server: $schema=../schemas/judge.schema.json
# Needs ANTHROPIC_API_KEY in the environment. Each result costs one paid call per dimension.
#   judgetrust judge example --judge claude
#   judgetrust calibrate example
rubric: coding
model: anthropic/claude-sonnet-5-5
