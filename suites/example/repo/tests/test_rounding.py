import unittest

from rounding import to_cents


class RoundingTest(unittest.TestCase):
    def test_no_cent_is_lost(self):
        self.assertEqual(to_cents("19.99"), 1999)
