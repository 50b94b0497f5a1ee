"""Random CUDA programs of two inputs, n and m, that have so few values that all can be tried.

A program names its accesses TOUCH(number, buffer, element), and leaves the buffers' sizes to
macros. So one text serves both to observe the accesses and, once sizes are chosen, to be checked.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

N_VALUES, M_VALUES = range(11), range(1, 5)
TABLE, THREADS = 8, 8


@dataclass
class Buffer:
    name: str
    is_declared: bool  # in shared or local memory, and so of one size


class Program:
    def __init__(self, seed: int, kernel_count: int) -> None:
        self.dice = random.Random(seed)
        self.buffers: list[Buffer] = []
        self.accesses: list[Buffer] = []
        self.lines: list[str] = []
        self.names = 0
        self.depth = 0
        self.numbers: list[str] = []
        self.tables: list[str] = []
        self.in_scope: list[Buffer] = []
        self.helpers: list[str] = []
        self.put("struct pair { short low; int high; };")
        self.put("__host__ __device__ void trade(int &x, int &y) { int z = x; x = y; y = z; }")
        for i in range(kernel_count):
            self.helper()
            self.kernel(i)
        self.put("static void run(int n, int m) {")
        for i in range(kernel_count):
            self.put(f"launch{i}(n, m);")
        self.put("}")

    def put(self, line: str) -> None:
        self.lines.append(line)

    def chance(self, one_in: int) -> bool:
        return not self.dice.randrange(one_in)

    def small(self, lowest: int = 1, highest: int = 7) -> int:
        return self.dice.randint(lowest, highest)

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    @contextmanager
    def block(self, opening: str, closing: str = "}") -> Iterator[None]:
        self.put(opening + " {")
        numbers, tables = list(self.numbers), list(self.tables)
        self.depth += 1
        yield
        self.depth -= 1
        self.numbers, self.tables = numbers, tables
        self.put(closing)

    # Expressions. All are ints, and stay far from overflow.

    def leaf(self) -> str:
        if self.chance(6):
            return str(self.small(0))
        return self.dice.choice(self.numbers[-2:] if self.chance(2) else self.numbers)

    def divisor(self) -> str:
        return "m" if self.chance(3) else str(self.small(2))

    def number(self, depth: int = 2) -> str:
        if not depth or self.chance(4):
            return self.leaf()
        x, y, pick = self.number(depth - 1), self.number(depth - 1), self.dice.choice
        forms: list[Callable[[], str]] = [
            lambda: f"{x} + {y}",
            lambda: f"{x} + {y}",
            lambda: f"{x} - {y}",
            lambda: f"{x} * {pick(['n', 'm', '2', '3', '-2'])} + {self.leaf()}",
            lambda: f"{x} {pick('/%')} {self.divisor()}",
            lambda: f"(int)((unsigned){x} % {self.divisor()})",
            lambda: f"(int)((unsigned){x} >> {pick([28, 31])})",
            lambda: f"(int)((size_t){x} * 3 % {pick([4, 16, 5])})",
            lambda: f"{x} >> {pick(['1', '2', 'm'])}",
            lambda: f"{x} + (1 << m)",
            lambda: f"{x} {pick('&|^')} {pick(['1', '3', '6', '~3', y])}",
            lambda: f"{pick(['min', 'max'])}({x}, {y})",
            lambda: f"abs({x})",
            lambda: f"(int)({pick(['unsigned char', 'signed char'])})({x} * {pick([1, 37])})",
            lambda: f"{self.condition(0)} ? {x} : {y}",
            lambda: f"{x} + ({self.condition(0)})",
            lambda: f"(int){pick(['ceilf', 'floorf', ''])}((float){x} / {pick([2, 4])})",
            lambda: f"{pick(self.helpers)}({x}, m)" if self.helpers else x,
            lambda: self.entry(x),
            lambda: self.entry(x),
        ]
        return f"({pick(forms)()})"

    def entry(self, index: str) -> str:
        at = self.small(0) if self.chance(4) else f"{index} & {TABLE - 1}"
        return f"{self.dice.choice(self.tables)}[{at}]" if self.tables else index

    def condition(self, depth: int = 1) -> str:
        if depth and self.chance(3):
            return f"({self.condition(0)} {self.dice.choice(['&&', '||'])} {self.condition(0)})"
        relation = self.dice.choice(["<", "<", "<", "<=", ">", ">=", "==", "!="])
        cast = "(unsigned)" if self.chance(8) else ""
        return f"{cast}{self.number(depth)} {relation} {cast}{self.leaf()}"

    def variable(self, value: str) -> str:
        name = self.name("v")
        self.put(f"int {name} = {value};")
        self.numbers.append(name)
        return name

    # Statements.

    def touch(self, buffer: Buffer, element: str) -> None:
        self.put(f"TOUCH({len(self.accesses)}, {buffer.name}, {element});")
        self.accesses.append(buffer)

    def access(self) -> None:
        if self.in_scope:
            buffer = self.dice.choice(self.in_scope)
            self.touch(buffer, f"{buffer.name}[{self.number()}]")

    def branch(self) -> None:
        joined = self.variable(self.leaf())
        with self.block(f"if ({self.condition()})"):
            self.statements(1)
            self.put(f"{joined} = {self.number(1)};")
        if self.chance(2):
            with self.block("else"):
                self.access()

    def switch(self) -> None:
        joined = self.variable("0")
        with self.block(f"switch ({self.number(1)})"):
            for label in ("case 0", "case 2", "default", "case 3"):
                self.put(f"{label}: {joined} += {self.leaf()};{' break;' * self.chance(2)}")
        self.access()

    def leave(self) -> None:
        self.put(f"if ({self.condition()}) return;")
        self.access()

    def loop_header(self, i: str) -> str:
        limit = self.dice.choice(["n", "n", "m", "n + m", "n * m", "5"])
        start = self.dice.choice(["0", "0", "1", "m", f"({self.leaf()} & 3)"])
        return self.dice.choice(
            [
                f"for ({i} = {start}; {i} < {limit}; {i}++)",
                f"for ({i} = {start}; {i} <= {limit}; {i} += {self.divisor()})",
                f"for ({i} = {limit}; {i} >= {start}; {i} -= {self.small(1, 3)})",
                f"for ({i} = 0; {i} != {limit}; {i}++)",
                f"for ({i} = {limit}; {i}-- > 0;)",
                f"for ({i} = 1; {i} < {limit}; {i} *= 2)",
                f"for ({i} = {limit}; {i} > 0; {i} >>= 1)",
                f"for ({i} = 0;; {i}++) if ({i} >= {limit}) break; else",
                f"for ({i} = 0; {i} < {limit} && ({self.condition(0)}); {i}++)",
                f"for ({i} = 0; {i} < min({self.leaf()}, 9); {i}++)",
                f"for ({i} = 0; {i} * {i} < {limit}; {i}++)",
            ]
        )

    def update(self, name: str) -> str:
        pick = self.dice.choice
        own = [table for table in self.tables if table not in ("table", "staged")]
        if own and self.chance(2):
            return f"{pick(own)}[{self.leaf()} & {TABLE - 1}] {pick(['=', '+='])} {self.small()};"
        return pick(
            [
                f"{name} += {pick(['1', '2', 'm', '-1', self.leaf()])};",
                f"if ({self.condition(0)}) {name}++;",
                f"if (++{name} {pick(['==', '>='])} 3) {name} = 0;",
                f"{name} = {pick(['max', 'min'])}({name}, {self.leaf()});",
                f"{name} = {pick(['1', 'n'])} - {name};",
                f"{name} = {self.leaf()};",
            ]
        )

    def loop(self) -> None:
        buffer = self.dice.choice(self.in_scope) if self.in_scope and self.chance(3) else None
        walker, counter = self.name("p"), self.name("i")
        if buffer:
            self.put(f"int *{walker} = {buffer.name} + {self.leaf()};")
        companion = self.variable(self.leaf())
        header = self.loop_header(counter)
        may_be_negative = "-" in header or "min" in header
        kinds = ["int", "int", "short", "long"] + ["unsigned", "size_t"] * (not may_be_negative)
        self.put(f"{self.dice.choice(kinds)} {counter};")
        self.numbers.append(f"(int){counter}")
        with self.block(header):
            if self.chance(3):
                self.put(f"if ({self.condition()}) {self.dice.choice(['break', 'continue'])};")
            if buffer:
                self.touch(buffer, f"*{walker}")
                self.put(f"{walker} += {self.dice.choice(['1', 'm', '-2'])};")
            self.statements(1)
            self.put(self.update(companion))
        if self.chance(2):
            self.access()

    def repeat(self) -> None:
        """A loop that is tested at its end, and whose variables trade places."""
        first, second = self.variable(self.leaf()), self.variable(self.number(1))
        left = self.variable(self.dice.choice(["n", "m", "3"]))
        with self.block("do", f"}} while (--{left} > 0);"):
            self.statements(1)
            self.put(f"trade({first}, {second});")
        self.access()

    def record(self) -> None:
        """Numbers that go through a struct, a copy of it, and a pointer to one of two."""
        one, other, chosen = self.name("s"), self.name("s"), self.name("p")
        self.put(f"pair {one} = {{(short){self.leaf()}, {self.number(1)}}}, {other} = {one};")
        self.put(f"pair *{chosen} = {self.condition(0)} ? &{one} : &{other};")
        self.put(f"{chosen}->{self.dice.choice(['low', 'high'])} += {self.leaf()};")
        self.variable(f"{one}.high + {other}.low")
        self.access()

    def fill(self, table: str) -> None:
        """Writes a table in whole, and then perhaps again in part."""
        for first, step in [("0", 1), (self.dice.choice(["1", "m"]), self.small(1, 3))]:
            i = self.name("i")
            with self.block(f"for (int {i} = {first}; {i} < {TABLE}; {i} += {step})"):
                self.numbers.append(i)
                guard = f"if ({self.condition(0)}) " if first != "0" and self.chance(2) else ""
                self.put(f"{guard}{table}[{i}] = {self.number(1)};")
            if not self.chance(3):
                break
        if self.chance(6):
            self.put(f"((char *){table})[4 * ({self.leaf()} & {TABLE - 1})] = {self.small()};")
        if self.chance(3):
            self.put(f"{table}[{self.leaf()} & {TABLE - 1}] = {self.number(1)};")

    def local_table(self) -> None:
        table = self.name("t")
        self.put(f"int {table}[{TABLE}];")
        self.fill(table)
        self.tables.append(table)
        self.variable(self.entry(self.leaf()))
        self.access()

    def statements(self, count: int) -> None:
        flat = [self.access, self.access, self.leave, self.switch, self.record]
        nested = [self.branch, self.loop, self.loop, self.repeat, self.local_table]
        for _ in range(count):
            if self.chance(2):
                self.variable(self.number())
            self.dice.choice(nested if self.depth < 3 and self.chance(2) else flat)()

    # Functions.

    def helper(self) -> None:
        name = self.name("f")
        self.numbers, self.tables, self.helpers = ["m", "n"], [], []
        with self.block(f"__host__ __device__ int {name}(int n, int m)"):
            self.put(f"if ({self.condition(0)}) return {self.number(1)};")
            self.put(f"return {self.number(1)};")
        self.helpers = [name]

    def buffer(self, is_declared: bool) -> Buffer:
        self.buffers.append(Buffer(self.name("b"), is_declared))
        return self.buffers[-1]

    def shared_table(self) -> None:
        self.put(f"__shared__ int staged[{TABLE}];")
        for _ in range(self.small(1, 2)):
            self.put(f"staged[thread] = {self.number(1)};")
            self.put("__syncthreads();")
        self.tables.append("staged")

    def kernel(self, number: int) -> None:
        passed = [self.buffer(False) for _ in range(3)]
        declared = self.buffer(True)
        self.in_scope = [*passed, declared]
        self.numbers, self.tables = ["m", "n", "thread"], []
        with self.block(f"__global__ void change{number}(int *table, int n, int m)"):
            self.put("int thread = threadIdx.x;")
            value = self.dice.choice(["= ", "+= "]) + self.number(1)
            self.put(f"if ({self.condition(0)}) table[thread] {value};")
        parameters = ", ".join(f"int *{b.name}" for b in passed)
        self.numbers, self.tables = ["m", "n", "k", "block", "thread", "id"], ["table"]
        with self.block(
            f"__global__ void k{number}({parameters}, int *table, int n, int m, int k)"
        ):
            self.put(
                "int thread = threadIdx.y * blockDim.x + threadIdx.x, block = blockIdx.x,"
                " id = block * blockDim.x + thread;"
            )
            space = self.dice.choice(["", "__shared__ "])
            self.put(f"{space}int room[SIZE_{declared.name}];")
            self.put(f"int *{declared.name} = room + SHIFT_{declared.name};")
            has_staging = self.chance(3)
            if has_staging:
                self.shared_table()
            self.statements(self.small(1, 3))
        threads = self.dice.choice(
            [THREADS, THREADS, "dim3(4, 2)"] + ["m", "2 * m + 1", "dim3(m, 2)"] * (not has_staging)
        )
        self.launcher(number, passed, str(threads))

    def launcher(self, number: int, passed: list[Buffer], threads: str) -> None:
        self.numbers, self.tables, self.in_scope = ["m", "n"], [], []
        with self.block(f"static void launch{number}(int n, int m)"):
            self.statements(self.small(0, 2))
            self.put(f"int host[{TABLE}], *table, {', '.join('*' + b.name for b in passed)};")
            for b in passed:
                self.put(f"cudaMalloc(&{b.name}, SIZE_{b.name} * sizeof(int));")
            self.fill("host")
            self.put("cudaMalloc(&table, sizeof host);")
            self.put("cudaMemcpy(table, host, sizeof host, cudaMemcpyHostToDevice);")
            change = f"change{number}<<<1, {self.dice.choice([THREADS, 'm'])}>>>(table, n, m);"
            later = [
                change,
                "cudaMemset(table + m, 0, m * sizeof(int));",
                "cudaMemcpy(table, host + m, m * sizeof(int), cudaMemcpyHostToDevice);",
            ]
            if self.chance(2):
                self.put(self.dice.choice(later))
            grid = self.dice.choice(["1", "2", "m", "(n + 3) / 4", "n / 4 + 1"])
            pointers = ", ".join(f"{b.name} + SHIFT_{b.name}" for b in passed)
            self.put("int round = 0;")
            self.numbers.append("round")
            repeats = self.chance(3)
            with self.block(
                "for (; round < m; round++)" if repeats else f"if (m != {self.small()})"
            ):
                self.put(
                    f"k{number}<<<{grid}, {threads}>>>({pointers}, table, n, m, {self.number(1)});"
                )
                if repeats and self.chance(2):
                    self.put(self.dice.choice(later))
