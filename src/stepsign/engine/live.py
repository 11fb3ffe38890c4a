"""The case as code outside the transaction sees it: with the means to do I/O."""

from typing import TYPE_CHECKING, Any, Never

from pydantic_core import to_jsonable_python

from stepsign.core import effects
from stepsign.core.case import Case, Worksheet
from stepsign.core.errors import DefinitionError
from stepsign.core.files import File
from stepsign.core.state import CaseState, Trace
from stepsign.engine.worker import Later
from stepsign.outbound.http import Fetched
from stepsign.store import files

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from stepsign.engine.engine import Engine


class Asking(BaseException):
    """Ends an attempt, with a question and the name under which its answer is kept."""


class LiveCase(Case):
    """What a `Prepare` function, an effect and an undo are given."""

    def __init__(
        self,
        engine: "Engine",
        state: CaseState,
        sheet: Worksheet,
        trace: Trace | None = None,
        *,
        resumable: bool = False,
    ) -> None:
        super().__init__(engine.setups[state.process], state, engine.clock(), sheet)
        self._engine = engine
        self._key = trace.key if trace else None
        self._memo = dict(trace.memo) if trace else {}
        self._resumable = resumable

    @property
    def model(self) -> "BaseChatModel | None":
        """The server's LangChain chat model, if it has one. Check whatever it says."""
        return self._engine.model.chat if self._engine.model else None

    async def read(self, file: File) -> bytes:
        """The content of a file that came with the answer or is kept in this case."""
        if file in self._sheet.contents:
            return self._sheet.contents[file]
        found = await self._engine.database.read(lambda db: files.read(db, self.id, file.sha256))
        if found is None:
            raise DefinitionError(f"{file.name} is not a file of this case. Use case.keep().")
        return found[1]

    async def fetch(self, url: str) -> Fetched:
        """Get a URL that a caller gave. Raises `FetchError` if it is blocked or gives no reply."""
        return await self._engine.http.request("GET", url)

    def keep(self, name: str, media_type: str, content: bytes) -> File:
        """Keep a file with the case, if the answer is taken."""
        file = File.of(name, media_type, content)
        self._sheet.contents[file] = content
        return file

    async def progress(self, text: str) -> None:
        """Tell streams and the board how an effect is getting on."""
        await self._note(text, {})

    async def remember(self, name: str, value: Any) -> None:
        """Save a JSON value for this effect's later attempts and its undo. Auditors see it."""
        memo = {name: to_jsonable_python(value)}
        await self._note(None, memo)
        self._memo |= memo

    def recall(self, name: str) -> Any:
        """What was remembered under this name, or None."""
        return self._memo.get(name)

    def ask(self, question: str, *, name: str) -> str:
        """The caller's answer. Until there is one, the effect ends here; it then runs anew."""
        self._check_resumable("ask")
        if name not in self._memo:
            raise Asking(question, name)
        return str(self._memo[name])

    def pause(self, seconds: float) -> Never:
        """End this attempt without failing, and run the effect anew after a while."""
        self._check_resumable("pause")
        raise Later(seconds)

    async def _note(self, text: str | None, memo: dict[str, Any]) -> None:
        if (key := self._key) is None:
            raise DefinitionError("Only an effect can report progress or remember.")
        await self._engine.commit(
            self._state, None, lambda _, change: effects.note(change, key, text, memo)
        )

    def _check_resumable(self, method: str) -> None:
        if not self._resumable:
            raise DefinitionError(f"case.{method}() runs the effect anew: it must be repeatable.")
