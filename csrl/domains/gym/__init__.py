"""Gymnasium environments as domains. Python plays them, and Prolog holds their tests."""
