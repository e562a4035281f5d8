"""Reads exceptions: the chain from a wrapper to the real error, and the frames that it passed through."""

import dis
import traceback
from types import FrameType
from typing import List, NamedTuple, Optional

OWN_FILE = "<cudafit>"
MAX_MESSAGE = 2000


class Frame(NamedTuple):
    frame: FrameType
    line: int

    @property
    def file(self) -> str:
        return self.frame.f_code.co_filename

    @property
    def function(self) -> str:
        return self.frame.f_code.co_name


def frames_of(error: BaseException) -> List[Frame]:
    """Outermost first, without cudafit's own and those of Python's import system."""
    frames = [Frame(frame, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return [each for each in frames if each.file != OWN_FILE and not each.file.startswith("<frozen ")]


def was_raised_by_hand(error: BaseException) -> bool:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    return last is not None and last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]


def wrapped_by(error: BaseException) -> Optional[BaseException]:
    if error.__cause__ or error.__suppress_context__:
        return error.__cause__
    # A fallback that fails in a handler is an error of its own, and does not restate the one that was handled.
    is_own = isinstance(error, AttributeError) or (isinstance(error, ImportError) and error.name)
    restates = isinstance(error, SystemExit) or (was_raised_by_hand(error) and not is_own)
    return error.__context__ if restates else None


def chain_of(error: BaseException) -> List[BaseException]:
    """The error, then each that it wraps, down to the real one."""
    chain = [error]
    inner = wrapped_by(error)
    while inner is not None and not any(inner is each for each in chain):
        chain.append(inner)
        inner = wrapped_by(inner)
    return chain


def all_frames(chain: List[BaseException]) -> List[Frame]:
    return [frame for error in chain for frame in frames_of(error)]


def message_of(error: BaseException) -> str:
    return str(error).strip()[:MAX_MESSAGE]


def summary_of(error: BaseException) -> str:
    return ": ".join([type(error).__name__, *message_of(error).splitlines()[:1]])


def traceback_of(chain: List[BaseException]) -> str:
    """One traceback through all the wrappers, so that it ends with the real error."""
    places = [traceback.FrameSummary(each.file, each.line, each.function) for each in all_frames(chain)[-20:]]
    lines = traceback.StackSummary.from_list(places).format()
    lines += traceback.format_exception_only(type(chain[-1]), chain[-1])
    return "".join(line[:MAX_MESSAGE] for line in lines).rstrip()
