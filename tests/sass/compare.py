#!/usr/bin/env python3
"""Compares the decoder with nvdisasm: the text of instructions, and the registers that they use.

    tests/sass/compare.py --sm 90 -- tests/conformance/forms.txt
    tests/sass/compare.py --flag=-Itests/cases/run -- $(find tests/cases/run -name '*.cu')
    tests/sass/compare.py --sm 80 90 --mutants 50000 -- libtorch_cuda.so

Run it through scripts/in-env, after the tests are built. An input is CUDA, PTX, a list of forms, a
cubin, or a program or library. Every word in it must decode. Words with flipped bits may be
refused, but one that decodes must mean what nvdisasm says.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from toolkit import WORD_BYTES, Tools, raw_code

BUILD = Path(os.environ.get("WARPSAN_BUILD", "build"))
# One for each encoding: sm_87 has that of sm_86, sm_103 of sm_100, and sm_121 of sm_120.
ARCHITECTURES = [75, 80, 86, 89, 90, 100, 120]
FAULTS_SHOWN = 20
WORDS_IN_A_KERNEL = 2000

# Spellings that differ and mean the same; applied to both texts.
SPELLINGS = [
    (r"\.reuse", ""),
    (r"(?<=[\]FN0]) (?=[,.\[])", ""),
    (r"IMAD\.(MOV|SHL|IADD)", "IMAD"),
    (r"\.BLOCK16", ".4X"),
    (r"\|([^|,.]*)(\.[^|,]*)\|", r"|\1|\2"),
    (r"\?\?\?255", "RZ"),
    (r"\+URZ|(?<=\[)URZ\+", ""),
    (r"\[RZ(\.\w+)?\+", "["),
    (r"\[(URZ|RZ\.\w+)\]", "[RZ]"),
    (r"(ISETP.*\.EX (\S+, ){4}\S+), PT$", r"\1"),
]

# These would change the flow of the kernel that carries them.
HAS_FLOW = r"\b(BRA|BRXU?|EXIT|CALL|RET|BSSY|BPT|KILL|U?LEPC|WARPSYNC.COLLECTIVE)\b"

# Life ranges leave out an operand that has a uniform register outside 4 to 62.
UNTRACKED = r".UR([0-3]|6[3-9]|[7-9]\d|\d\d\d)"

# Where else they cannot be trusted: the first architecture, the instructions, and the registers.
BLIND_SPOTS = [
    # They have no column for barriers, and do not look into PR.
    (75, "", r".B\d+"),
    (75, r"\b(P2R|R2P|UP2UR|UR2UP)\b", r".U?P\d"),
    # They take the predicate after an address for a result.
    (75, r"\bLDGSTS\b", r"\^P\d"),
    # They take the narrow offset of a copy for a pair.
    (75, r"\bLDGSTS\b.*U32", r"vR\d+"),
    # They overlook that the other lanes keep their value.
    (75, r"\bMOV R\w+, R\w+, 0x", r"vR\d+"),
    # They take a handle for a level.
    (75, r"\bTXQ\.B\b", r"vR\d+"),
    # They count three registers for four channels, and leave out offsets and depths.
    (100, r"\b(TEX|TLD|TLD4|TXD)\b", r".U?R\d+"),
    # They take five coordinates only with two dimensions.
    (100, r"\.[1345]D\.(GATHER|SCATTER)4", r"vUR\d+"),
]


def normalised(text):
    for pattern, replacement in SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text


def as_we_print(theirs, offset):
    """nvdisasm leaves the displacement of BRX relative, and out if it is zero."""
    if match := re.fullmatch(r"(.*BRX.*R\w+) ?(-?0x\w+)?", theirs):
        return f"{match[1]} {hex(offset + WORD_BYTES + int(match[2] or '0', 16))}"
    return theirs


def texts_agree(sm, ours, theirs, offset):
    if 80 <= sm < 90 and "desc[" not in theirs:
        ours = re.sub(r"desc\[\w+\]", "", ours)
    return normalised(ours) == normalised(as_we_print(theirs, offset))


def is_meaningful(theirs):
    return theirs and not re.search(r"INVALID|\?\?\?(?!255)", theirs)


def has_life_ranges(text, registers):
    return not re.search(HAS_FLOW, text) and not any(re.fullmatch(UNTRACKED, r) for r in registers)


def shape_of(text):
    return re.sub(r"^@\S+ |\.reuse|\+?-?0x\w+|(?<=[RP])\d+|[-|!]|, \d[\d.e+-]*", "", text)


class Comparison:
    def __init__(self, tools, flags):
        self.tools, self.flags, self.sm = tools, flags, tools.sm
        self.counts, self.faults = Counter(), []
        self.forms, self.forms_assembled = set(), set()

    def survey(self, mode, *files, code=None):
        command = [BUILD / "tests/sass/survey", mode, str(self.sm), *files]
        return subprocess.check_output(command, input=code).decode().splitlines()

    def decode(self, words):
        """The text of each word and its registers; both empty if it is refused."""
        lines = (line.partition(";") for line in self.survey("words", code=raw_code(words)))
        return [(text, set(registers.split())) for text, _, registers in lines]

    def build(self, source, cubin):
        """The file with a source's machine code; None if the architecture cannot have it."""
        if source.suffix == ".txt":
            text = subprocess.check_output([BUILD / "tests/sass/print_forms", source], text=True)
            kernels = re.split(r"(?m)^(?=// )", text)[1:]
            self.forms.update(kernels)
            self.forms_assembled.update(self.tools.assemble_what_it_has(kernels, cubin))
            return cubin
        if source.suffix == ".ptx":
            return None if self.tools.assemble(source.read_text(), cubin).returncode else cubin
        if source.suffix == ".cu":
            return None if self.tools.compile(source, cubin, self.flags).returncode else cubin
        return source

    def read_words(self, sources):
        built = [self.build(s, self.tools.folder / f"{i}.cubin") for i, s in enumerate(sources)]
        self.counts["sources that do not build"] = built.count(None)
        words = set()
        for line in self.survey("kernels", *filter(None, built)):
            kind, _, rest = line.partition(" ")
            if kind == "word":
                words.add(int(rest, 16))
            elif kind == "read":
                self.counts["kernels read"] += 1
            elif re.search("through a pointer|has a relocation|is not linked", rest):
                self.counts["kernels with indirect calls or relocations"] += 1
            else:
                self.faults.append(f"kernel {rest}")
        return sorted(words)

    def mutate(self, words, count):
        """Flips bits in words of every opcode alike, half of them where the modifiers lie."""
        by_opcode = defaultdict(list)
        for word in words:
            by_opcode[word & 0xFFF].append(word)
        groups, chance, mutants = list(by_opcode.values()), random.Random(self.sm), set()
        for _ in range(count):
            word = chance.choice(chance.choice(groups))
            for _ in range(chance.randint(1, 3)):
                word ^= 1 << chance.choice([chance.randrange(9, 105), chance.randrange(72, 92)])
            mutants.add(word)
        mutants = sorted(mutants)
        return [w for w, (text, _) in zip(mutants, self.decode(mutants), strict=True) if text]

    def compare_texts(self, words, label):
        """Returns a word of each shape that both know, with our text and registers."""
        examples = {}
        both = zip(words, self.decode(words), self.tools.disassemble(words), strict=True)
        for i, (word, (ours, registers), theirs) in enumerate(both):
            if not is_meaningful(theirs):
                continue
            self.counts[label] += 1
            if texts_agree(self.sm, ours, theirs, i * WORD_BYTES):
                examples[shape_of(ours)] = word, ours, registers
            else:
                self.faults.append(f"{word:032x} is {theirs}, not {ours or 'unknown'}")
        return examples

    def visible(self, text, registers):
        hidden = [r for sm, which, r in BLIND_SPOTS if self.sm >= sm and re.search(which, text)]
        return {r for r in registers if not re.fullmatch("|".join(hidden), r)}

    def compare_registers(self, examples):
        examples = [example for example in examples if has_life_ranges(*example[1:])]
        for start in range(0, len(examples), WORDS_IN_A_KERNEL):
            some = examples[start : start + WORDS_IN_A_KERNEL]
            ranges = self.tools.registers([word for word, _, _ in some])
            for (word, text, ours), theirs in zip(some, ranges, strict=True):
                self.counts["shapes with their registers"] += 1
                if differing := self.visible(text, ours ^ theirs):
                    self.faults.append(f"{word:032x}, {text}: only one has {sorted(differing)}")

    def run(self, sources, mutants):
        words = self.read_words(sources)
        assert words, f"there is no code for sm_{self.sm}"
        examples = self.compare_texts(words, "words")
        if mutants:
            examples |= self.compare_texts(self.mutate(words, mutants), "mutants")
        self.compare_registers(examples.values())
        figures = ", ".join(f"{count} {what}" for what, count in self.counts.items() if count)
        print(f"sm_{self.sm}: {figures}; {len(self.faults)} faults")
        for fault in self.faults[:FAULTS_SHOWN]:
            print(" ", fault)


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    pinned = BUILD / "deps/python/tests/nvidia/cu13/bin"
    nvdisasm = shutil.which("nvdisasm", path=pinned) or shutil.which("nvdisasm")
    parser.add_argument("--sm", type=int, nargs="+", default=ARCHITECTURES)
    parser.add_argument("--mutants", type=int, default=0, help="to try for each architecture")
    parser.add_argument("--flag", action="append", default=[], help="for nvcc")
    parser.add_argument("--nvcc", type=Path, default=shutil.which("nvcc"))
    parser.add_argument("--nvdisasm", type=Path, default=nvdisasm, required=not nvdisasm)
    parser.add_argument("sources", type=Path, nargs="+")
    return parser.parse_args()


def main():
    args = parse_arguments()
    comparisons = []
    with tempfile.TemporaryDirectory() as folder:
        for sm in args.sm:
            tools = Tools(sm, args.nvcc, args.nvdisasm, Path(folder))
            comparisons.append(Comparison(tools, args.flag))
            comparisons[-1].run(args.sources, args.mutants)
    has_failed = any(comparison.faults for comparison in comparisons)
    if args.sm == ARCHITECTURES:
        for form in comparisons[0].forms.difference(*(c.forms_assembled for c in comparisons)):
            print("no architecture has", form.splitlines()[0])
            has_failed = True
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
