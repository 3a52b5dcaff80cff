rubric: sums
python: judges/adder.py:decide
