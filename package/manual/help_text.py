"""Reads the help that the built command prints, which comes from its option tables."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, field

OPTION = re.compile(r"  (?:-\w, )?--([\w-]+)(?:[ =](\S+))?(?: +(.*))?")
SUBCOMMAND = re.compile(r"  warpsan ([a-z]+) (.*?)  +(.*)")
CHOICES = re.compile(r"[\w-]+(\|[\w-]+)+")


@dataclass
class Option:
    name: str
    value: str  # empty for a switch
    help: str = ""
    choices: list[str] = field(default_factory=list)

    def add_line(self, line: str) -> None:
        if CHOICES.fullmatch(line):
            self.choices = line.split("|")
        else:
            self.help = f"{self.help} {line}".strip()

    @property
    def takes_folder(self) -> bool:
        return self.value == "FOLDER"

    @property
    def takes_file(self) -> bool:
        return self.value in ("FILE", "PROGRAM")


@dataclass
class Command:
    name: str  # empty for the main command
    arguments: str
    summary: str
    parts: list[Option | str]  # options, and the lines between them

    @property
    def options(self) -> list[Option]:
        return [part for part in self.parts if isinstance(part, Option)]

    @property
    def runs_program(self) -> bool:
        return "PROGRAM [ARGS]" in self.arguments


def parse(text: str) -> list[Option | str]:
    parts: list[Option | str] = []
    for line in text.splitlines():
        if found := OPTION.fullmatch(line):
            option = Option(found[1], found[2] or "", found[3] or "")
            if CHOICES.fullmatch(option.value):
                option.choices = option.value.split("|")
            parts.append(option)
        elif parts and isinstance(parts[-1], Option) and line.startswith("    "):
            parts[-1].add_line(line.strip())
        else:
            parts.append(line)
    return parts


def output_of(*command: str) -> str:
    """Empty for a subcommand that was not built."""
    return subprocess.run(command, capture_output=True, text=True).stdout


def read_commands(warpsan: str) -> list[Command]:
    """The main command comes first."""
    text = output_of(warpsan, "--help")
    options = parse(text[text.index("\nOptions") + 1 :])
    commands = [Command("", "[options] PROGRAM [ARGS]", "check a run", options)]
    for name, arguments, summary in SUBCOMMAND.findall(text):
        lines = output_of(warpsan, name, "--help").partition("\n")[2]
        commands.append(Command(name, arguments, summary, parse(lines)))
    return commands
