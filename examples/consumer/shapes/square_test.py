import unittest

from shapes import area


class AreaTest(unittest.TestCase):
    def test_area(self):
        self.assertEqual(area.square(3), 9)


if __name__ == "__main__":
    unittest.main()
