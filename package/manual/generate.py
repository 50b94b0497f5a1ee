"""Writes the man page and the shells' completions: generate.py WARPSAN SHARE-FOLDER."""

from __future__ import annotations

import re
import shlex
import sys
from pathlib import Path

from help_text import Command, Option, output_of, read_commands


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-")
    return r"\&" + text if text.startswith((".", "'")) else text


def man_option(option: Option) -> str:
    value = rf" \fI{roff(option.value)}\fR" if option.value else ""
    lines = [".TP", rf"\fB\-\-{roff(option.name)}\fR{value}", roff(option.help)]
    if option.choices and "|" not in option.value:
        lines += [".br", roff(f"One of: {', '.join(option.choices)}")]
    return "\n".join(lines)


def man_parts(command: Command) -> str:
    lines, starts_paragraph = [], False
    for part in command.parts:
        if isinstance(part, Option):
            lines.append(man_option(part))
        elif part.strip():
            lines += [".PP"] * (starts_paragraph and bool(lines))
            lines.append(roff(part))
        starts_paragraph = isinstance(part, Option) or not part.strip()
    return "\n".join(lines)


def man_fields(commands: list[Command]) -> dict[str, str]:
    usages = [f".B warpsan {c.name}".strip() + f"\n{roff(c.arguments)}" for c in commands]
    sections = [
        f".SS warpsan {c.name}\n{man_parts(c) or 'This installation was built without it.'}"
        for c in commands[1:]
    ]
    return {
        "SYNOPSIS": "\n.br\n".join(usages),
        "OPTIONS": man_parts(commands[0]),
        "SUBCOMMANDS": "\n".join(sections),
    }


def value_kind(option: Option) -> str:
    """What the bash script offers after an option."""
    if option.choices:
        return " ".join(option.choices)
    return "/folder" if option.takes_folder else "/file" if option.takes_file else "/any"


def bash_fields(commands: list[Command]) -> dict[str, str]:
    cases = []
    for command in commands:
        pairs = [f"[--{o.name}]='{value_kind(o) if o.value else ''}'" for o in command.options]
        body = "".join(f"\n            {pair}" for pair in pairs)
        runs = " runs_program=1" * command.runs_program
        cases.append(f"    {command.name or '*'})\n        options=({body}){runs} ;;")
    return {
        "NAMES": " ".join(command.name for command in commands[1:]),
        "CASES": "\n".join(reversed(cases)),
    }


def zsh_option(option: Option) -> str:
    text = re.sub(r"([][:\\])", r"\\\1", option.help)
    if not option.value:
        return shlex.quote(f"--{option.name}[{text}]")
    action = "_files -/" if option.takes_folder else "_files" if option.takes_file else " "
    action = f"({' '.join(option.choices)})" if option.choices else action
    return shlex.quote(f"*--{option.name}=[{text}]:{option.name}:{action}")


def zsh_fields(commands: list[Command]) -> dict[str, str]:
    cases = []
    for command in commands:
        rest = "'(-)1:program:_warpsan_program' '*:: :_normal'"
        specs = [*map(zsh_option, command.options)]
        specs.append(rest if command.runs_program else "'*:file:_files'")
        body = "".join(f" \\\n        {spec}" for spec in specs)
        cases.append(f"{command.name or '*'})\n    _arguments -S{body} ;;")
    names = [shlex.quote(f"{command.name}:{command.summary}") for command in commands[1:]]
    return {
        "NAMES": " ".join(names),
        "PATTERN": "|".join(command.name for command in commands[1:]),
        "CASES": "\n".join(reversed(cases)),
    }


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def fish_option(option: Option) -> str:
    words = [f"-l {option.name}", f"-d {fish_quote(option.help)}"]
    if option.choices:
        words.append(f"-x -a '{' '.join(option.choices)}'")
    elif option.takes_folder:
        words.append("-x -a '(__fish_complete_directories)'")
    elif option.value:
        words.append("-r" if option.takes_file else "-x")
    return " ".join(words)


def fish_fields(commands: list[Command]) -> dict[str, str]:
    names = " ".join(command.name for command in commands[1:])
    lines = []
    for command in commands:
        seen = f"__fish_seen_subcommand_from {command.name or names}"
        start = f"complete -c warpsan -n '{seen if command.name else 'not ' + seen}'"
        lines += [f"{start} {fish_option(option)}" for option in command.options]
        if command.name:
            offer = f"-a {command.name} -d {fish_quote(command.summary)}"
            lines.append(f"complete -c warpsan -n __fish_is_first_arg {offer}")
    return {"LINES": "\n".join(lines)}


def fill(template: str, fields: dict[str, str], path: Path) -> None:
    text = Path(__file__).with_name(template).read_text()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(re.sub(r"@([A-Z]+)@", lambda found: fields[found[1]], text))


def main(warpsan: str, share: Path) -> None:
    commands = read_commands(warpsan)
    version = {"VERSION": output_of(warpsan, "--version").strip()}
    fill("bash.in", bash_fields(commands), share / "bash-completion/completions/warpsan")
    fill("zsh.in", zsh_fields(commands), share / "zsh/site-functions/_warpsan")
    fill("fish.in", fish_fields(commands), share / "fish/vendor_completions.d/warpsan.fish")
    fill("man.in", {**man_fields(commands), **version}, share / "man/man1/warpsan.1")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
