dimensions:
  right:
    question: Is the sum right?
