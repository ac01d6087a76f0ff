import unittest

from shapes import area


class AreaTest(unittest.TestCase):
    def test_area(self):
        self.assertAlmostEqual(area.circle(2), 12.566, places=3)


if __name__ == "__main__":
    unittest.main()
