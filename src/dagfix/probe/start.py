"""Imports this folder as a package of its own, so that nothing of dagfix's environment joins Airflow's."""

import sys

if __name__ == "__main__":
    folder = sys.path.pop(0)

    import importlib
    import types

    package = sys.modules["dagfix_probe"] = types.ModuleType("dagfix_probe")
    package.__path__ = [folder]
    importlib.import_module("dagfix_probe.server").main()
