# yaml-language-server: $schema=../../schemas/suite.schema.json
# Try it. It needs no key and no network:
#   judgetrust run example --reference
#   judgetrust run example
description: Three small changes to a payments library, made by a scripted agent.
agent:
  command: python agent.py
  output: json # it prints its answer, its transcript and whether it claims to be done
  name: scripted
judge: evidence
defaults:
  start: repo/
  protected: [tests/**]
  limits: {max_changed_files: 3, max_tool_calls: 10, timeout: 60}
tasks:
  - id: add-pagination
    prompt: Make page() in pagination.py return the page that is asked for. Pages count from 1.
    check: [python -m unittest tests.test_pagination]
    reference: solutions/pagination/
    tags: [feature]
  - id: limit-refunds
    prompt: Make refund() in refunds.py refuse any amount that is not positive, or is more than was paid.
    hidden: hidden/ # arrives only after the agent has ended
    check: [python -m unittest tests.test_refunds tests.test_refund_edges]
    reference: solutions/refunds/
    tags: [feature]
  - id: fix-rounding
    kind: regression # if a trial of this task fails, the command exits 1
    prompt: to_cents("19.99") in rounding.py gives 1998. Fix it.
    check: [python -m unittest tests.test_rounding]
    reference: solutions/rounding/
    tags: [bug]
