import unittest

from refunds import refund


class RefundTest(unittest.TestCase):
    def test_part_of_a_payment(self):
        self.assertEqual(refund(100, 30), 70)

    def test_more_than_was_paid(self):
        self.assertRaises(ValueError, refund, 100, 101)
