import unittest

from pagination import page


class PaginationTest(unittest.TestCase):
    def test_second_page(self):
        self.assertEqual(page([1, 2, 3, 4, 5], 2, 2), [3, 4])
