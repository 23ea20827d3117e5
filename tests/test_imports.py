import subprocess
import sys


def test_importing_loads_nothing_heavy_and_sets_nothing_up():
    code = """
import logging, sys, shelfcore
assert not {"torch", "cv2"} & set(sys.modules)
assert not logging.root.handlers
"""
    subprocess.run([sys.executable, "-c", code], check=True)
