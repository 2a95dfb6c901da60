import unittest

from basket import total


class TotalTest(unittest.TestCase):
    def test_adds_up_the_items(self):
        self.assertEqual(total([(250, 2), (100, 1)]), 600)

    def test_takes_off_a_percentage(self):
        self.assertEqual(total([(250, 4)], percent_off=10), 900)
