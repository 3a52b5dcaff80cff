import unittest

from refunds import refund


class RefundEdgeTest(unittest.TestCase):
    def test_a_negative_amount(self):
        self.assertRaises(ValueError, refund, 100, -5)

    def test_the_whole_payment(self):
        self.assertEqual(refund(100, 100), 0)
