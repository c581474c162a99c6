"""Makes a program from a seed, shaped like an application, with one planted fault or none. See languages.py for its form."""
import random

import languages

ROUTINES = ["advect", "diffuse", "chemistry", "radiation", "pressure", "push", "deposit", "collide", "filter", "project", "limiter", "flux"]
SUMS = ["global_sum", "all_agree", "comm_allreduce"]
EXCHANGES = ["comm_swap", "halo_update", "mp_sendrecv"]
STEP_S = 0.03
DOUBLES = 1 << 20

# The fault, and the kind of finding that is right for it.
FAULTS = {"none": None, "uneven": "load_imbalance", "alone": "load_imbalance", "moving": "serialization", "chain": "serialization",
          "small": "small_messages", "large": "transfer", "collectives": "collective_cost", "replicated": "replicated_work",
          "io": "io", "serial": "serial_section", "loop": "uneven_loop", "lock": "thread_overhead", "tasks": "fine_tasks"}
OF_THREADS = ("serial", "loop", "lock", "tasks")
# The fix of these leaves a part of the cost, as their savings assume. Any other leaves a healthy program.
ONLY_REDUCED = ("small", "large", "collectives")


class Program:
    """Seeds in a row go through all faults, and all languages for each."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fault = list(FAULTS)[seed % len(FAULTS)]
        self.kind = FAULTS[self.fault]
        self.language = list(languages.LANGUAGES)[sum(divmod(seed, len(FAULTS))) % (3 if self.fault in OF_THREADS else 4)]
        self.has_threads = self.fault in OF_THREADS or (self.language != "py" and self.random.random() < 0.3)
        # Two cores hold one rank of two threads, or two ranks with a thread each.
        self.ranks = 1 if self.fault in OF_THREADS or (self.has_threads and self.fault == "none") else 2
        self.sum, self.exchange = self.random.choice(SUMS), self.random.choice(EXCHANGES)
        names = self.random.sample(ROUTINES, self.random.randint(3, 6))
        self.function = self.random.choice(names) if self.kind else None
        self.functions = {"stencil": [("work", "amount")], self.sum: [("allreduce",)], self.exchange: self.exchange_body()}
        self.add_routines(names)

    def exchange_body(self):
        if self.fault == "replicated" or self.ranks == 1 or self.random.random() < 0.5:
            return [("swap", "amount")]
        return [("when", "1 - rank", [("send", "amount"), ("receive", "amount")]),
                ("when", "rank", [("receive", "amount"), ("send", "amount")])]

    def compute(self, seconds):
        """In the function itself, or in a leaf that others share."""
        return [("call", "stencil", seconds) if self.shares_leaf else ("work", seconds)]

    def threaded(self, statements):
        return [("parallel", 3 - self.ranks, statements)] if self.has_threads else statements

    def healthy(self, seconds):
        return self.threaded(self.compute(f"{2 * seconds:.5f} / ranks" if self.fault == "replicated" else f"{seconds:.5f}"))

    def faulty(self, seconds):
        """`lost` is about what the fault costs in a step."""
        lost = self.random.uniform(0.15, 0.5) * STEP_S
        side = self.random.choice(["(1 - 2 * rank)", "(2 * rank - 1)"])
        even, uneven = f"{seconds / 2 + lost:.5f}", f"(1 - fixed) * {lost:.5f}"
        calls = self.random.randint(2000, 4000) if self.language == "py" else self.random.randint(8000, 16000)
        if self.fault in ("uneven", "moving"):
            return self.threaded(self.compute(f"{even} + {uneven} * {side}" + (" * (1 - 2 * turn)" if self.fault == "moving" else "")))
        if self.fault == "replicated":
            return self.threaded(self.compute(f"{2 * lost:.5f} / (1 + fixed * (ranks - 1))"))
        if self.fault == "alone":
            return [("when", "1 - rank + fixed", self.compute(f"{lost:.5f} * (2 - fixed)"))]
        if self.fault == "chain":
            work = self.compute(f"{lost:.5f}")
            return [("when", "rank - fixed", [("receive", 8)]), *work, ("when", "1 - rank - fixed", [("send", 8)])]
        extra = {
            "small": [("repeat", f"{calls} / (1 + 9 * fixed)", [("call", self.exchange, "1 + 9 * fixed")])],
            "large": [("repeat", "8 / (1 + fixed)", [("call", self.exchange, DOUBLES)])],
            "collectives": [("repeat", f"{2 * calls} / (1 + fixed)", [("call", self.sum, 0)])],
            "io": [("repeat", "6 * (1 - fixed)", [("write", DOUBLES)])],
            "serial": [("when", "1 - fixed", self.compute(f"{2 * lost:.5f}")),
                       ("when", "fixed", self.threaded(self.compute(f"{lost:.5f}")))],
            "loop": self.threaded(self.compute(f"{even} + {uneven} * (1 - 2 * thread)")),
            "lock": [("when", "1 - fixed", self.threaded([("critical", self.compute(f"{lost:.5f}"))])),
                     ("when", "fixed", self.threaded(self.compute(f"{lost:.5f}")))],
            "tasks": [("tasks", f"{4 * calls} / (1 + 999 * fixed)", "200 * (1 + 999 * fixed)")],
        }
        return self.healthy(seconds / 2) + extra[self.fault]

    def add_routines(self, names):
        weights = [self.random.uniform(1, 4) for _ in names]
        step = []
        # A leaf with one caller would be as right a name as that caller.
        sharing = self.random.sample(names, self.random.choice([0, *range(2, len(names) + 1)]))
        for name, weight in zip(names, weights):
            self.shares_leaf = name in sharing
            seconds = STEP_S * weight / sum(weights)
            body = self.faulty(seconds) if name == self.function else self.healthy(seconds)
            ending = self.random.choice([[], [], [("call", self.sum, 0)], [("call", self.exchange, 64)]])
            self.functions[name] = body + ending
            step.append(("call", name, 0))
        if self.random.random() < 0.5:
            self.functions["physics"] = step[:2]
            step[:2] = [("call", "physics", 0)]
        self.functions["advance"] = step + [("call", self.exchange, 64), ("call", self.sum, 0)]

    def source(self):
        return languages.source_text(self.language, self.functions, steps=48, stay=self.random.choice([1, 2, 3]), doubles=DOUBLES,
                                     writes=int(self.fault == "io"))
