"""One faulty model for every rule. Each states the finding that it must give, and text on the line at fault."""

from importlib import import_module
from pkgutil import iter_modules


def collect_faults(valid):
    bases = [valid[f"{name}.xml"] for name in ("hand-mlp", "hand-svr", "hand-svc", "hand-trees", "merged-axes")]
    modules = [
        import_module(f"{__name__}.{module_info.name}")
        for module_info in iter_modules(__path__)
        if module_info.name != "fault"
    ]
    return {name: fault for module in modules for name, fault in module.generate_faults(*bases)}
