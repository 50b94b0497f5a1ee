"""The table of library calls, as list_doors prints it."""

import os
import subprocess
from collections import namedtuple

Door = namedtuple("Door", "library symbol letter is_64_bit parameters")


def read_doors():
    for line in subprocess.check_output([os.environ["LIST_DOORS"]], text=True).splitlines():
        library, symbol, letter, width, *parameters = line.split()
        yield Door(library, symbol, letter, width == "64", parameters)


def name_of(parameter):
    return parameter.lstrip("*#=~")
