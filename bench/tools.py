"""The checkers that the comparison runs, and how each is put in front of a program."""

from dataclasses import dataclass

from runner import Command, Runner

NATIVE, DEFAULT, PEER = "native", "default", "compute-sanitizer"
FOUND = 66
SCHEMES = ["cusafe", "lmi", "gpuarmor", "gpuarmor-hwonly", "gasan-128", "gasan-256"]
TOOLS = [DEFAULT, *SCHEMES, PEER]
# Other settings of a scheme, which show where its costs and blind spots come from.
VARIANTS = {
    "cusafe-unoptimised": ("cusafe", "no-recurring,no-neighbouring,no-loop"),
    "lmi-liveness": ("lmi", "liveness"),
    "gpuarmor-list": ("gpuarmor", "structure=list"),
    "gpuarmor-table": ("gpuarmor", "structure=table"),
    "gasan-8": ("gasan-128", "shadow=8"),
}
# Where a scheme removes checks, the variant that keeps them all.
UNOPTIMISED = {"cusafe": "cusafe-unoptimised"}


def flags_of(tool: str) -> list[str]:
    """For any tool that warpsan runs."""
    scheme, options = VARIANTS.get(tool, (tool, ""))
    return ["--scheme", scheme, *(["--scheme-option", options] if options else [])]


@dataclass
class Toolbox:
    runner: Runner
    sanitizer: str

    def command(self, tool: str) -> Command:
        if tool == NATIVE:
            return self.runner.native()
        if tool == PEER:
            return [self.sanitizer, "--error-exitcode", str(FOUND)]
        return self.runner.checked(*flags_of(tool))
