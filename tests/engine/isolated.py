"""Functions for child processes, in a module that is quick to import."""

import os
import re

from stepsign import Problem, Refused


def never_end(mark=None):
    if mark:
        mark.write_text(str(os.getpid()))
    re.match("(a+)+b", "a" * 99)  # holds the GIL


def refuse(case):
    raise Refused(
        Problem("words", "invalid", case.text("Give {what}.", what=case.conventions.currency))
    )
