"""One line of progress in place of Snakemake's account of every job, which stays in its log."""

import logging
import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from statistics import median

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30  # where the output is no terminal


class Progress(logging.Filter):
    """A filter for Snakemake's console, which follows the run by the events that it holds back."""

    def __init__(
        self, pending_rules: Callable[[], Iterable[str]], is_shown: bool, is_terse: bool
    ) -> None:
        """Unless it `is_terse`, as a dry run is not, it holds back only explained errors."""
        super().__init__()
        self._pending_rules, self._is_shown = pending_rules, is_shown
        self._is_terse = is_terse
        self._lock = threading.RLock()
        self._left: Counter[str] = Counter()  # by rule, with the running ones
        self._finished: Counter[str] = Counter()
        self._seconds: dict[str, float] = {}  # that each rule's finished jobs took together
        self._running: dict[int, tuple[str, float]] = {}
        self.usual_seconds: Mapping[str, float] = {}  # of a rule's jobs in earlier runs
        self._total = 0
        self._started, self._printed = 0.0, -math.inf
        self._bar: tqdm[None] | None = None
        self._explained: set[str | None] = set()  # the logs of jobs whose failure has been shown

    def say(self, text: str) -> None:
        tqdm.write(text, sys.stdout)

    def fail(self, cause: str, log: str | None = None) -> None:
        """Snakemake's own account of the failure, with its traceback, is held back from now on."""
        self._explained.add(log)
        tqdm.write(f"Error: {cause}" + (f"\nThe job's log is {log}" if log else ""), sys.stderr)

    def filter(self, record: logging.LogRecord) -> bool:
        if not self._is_terse:
            return not self._explained
        event, facts = str(getattr(record, "event", "")), vars(record)
        with self._lock:
            if event == "run_info":
                self._start(facts["stats"]["total"])
            elif event == "job_info":
                self._running[facts["jobid"]] = (facts["rule_name"], time.monotonic())
            elif event == "job_finished":
                self._finish(facts["job_id"])
            elif event == "progress":
                self._count(facts["done"], facts["total"])
            elif event == "job_error":
                self._running.pop(facts["jobid"], None)
                return self._explained.isdisjoint(facts["log"] or [None])
        is_idle = str(record.msg).startswith("Nothing to be done")
        return is_idle or (record.levelno >= logging.WARNING and not self._explained)

    def _start(self, total: int) -> None:
        self._started, self._total = time.monotonic(), total
        self._left = Counter(self._pending_rules())
        if self._is_shown and total > 1:  # a lone job only prints its target
            if sys.stderr.isatty():
                self._bar = tqdm(total=total, bar_format="{bar:20} {desc}", leave=False)
            threading.Thread(target=self._keep_showing, daemon=True).start()

    def _finish(self, job: int) -> None:
        if job in self._running:
            rule, started = self._running.pop(job)
            self._left[rule] -= 1
            self._finished[rule] += 1
            self._seconds[rule] = self._seconds.get(rule, 0) + time.monotonic() - started

    def _count(self, done: int, total: int) -> None:
        if total != self._total:  # a checkpoint has planned the rest
            self._total, self._left = total, Counter(self._pending_rules())
        if done == total and self._bar is not None:
            self._bar.clear()

    def _keep_showing(self) -> None:
        while True:
            time.sleep(0.5)
            with self._lock:
                if not self._running:
                    continue
                if self._bar is not None:
                    self._bar.n, self._bar.total = self._finished.total(), self._total
                    self._bar.set_description_str(self.line())
                elif time.monotonic() - self._printed >= SECONDS_BETWEEN_LINES:
                    self._printed = time.monotonic()
                    print(self.line(), file=sys.stderr, flush=True)

    def line(self) -> str:
        elapsed, done = time.monotonic() - self._started, self._finished
        stages = ", ".join(
            f"{rule} {done[rule]}/{done[rule] + self._left[rule]}"
            for rule in dict.fromkeys(rule for rule, _ in self._running.values())
        )
        left = (
            f", about {tqdm.format_interval(s)} left" if (s := self._seconds_left(elapsed)) else ""
        )
        return (
            f"{done.total()}/{self._total} jobs in {tqdm.format_interval(elapsed)}{left}: {stages}"
        )

    def _seconds_left(self, elapsed: float) -> float:
        """Each rule goes on at its pace so far, or else in earlier runs, or else the median."""
        if not (worked := sum(self._seconds.values())):
            return 0
        pace = {rule: seconds / self._finished[rule] for rule, seconds in self._seconds.items()}
        pace = {**self.usual_seconds, **pace}
        usual, now = median(pace.values()), time.monotonic()
        work = sum(count * pace.get(rule, usual) for rule, count in self._left.items())
        begun = sum(now - started for _, started in self._running.values())
        return work * elapsed / (worked + begun)
