"""Watches shared imports, and checks that their order did not matter to a member."""
