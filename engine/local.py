"""The engine: each group of verbs, wired to the back ends that the settings name."""

from nightfold.engine.attachments import Attachments
from nightfold.engine.backends import Backends
from nightfold.engine.dead_letters import DeadLetters
from nightfold.engine.deletion import Deletion
from nightfold.engine.events import Events
from nightfold.engine.health import Health
from nightfold.engine.incidents import Incidents
from nightfold.engine.inline_worker import InlineWorker
from nightfold.engine.keys import Keys
from nightfold.engine.memories import Memories
from nightfold.engine.pipeline import Pipeline
from nightfold.engine.recall import Recall
from nightfold.engine.runs import Runs
from nightfold.engine.sessions import Sessions
from nightfold.engine.users import Users
from nightfold.schemas.errors import NotFoundError
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.folders import check_writable, holds_store


class Engine:
    """Safe across threads. A command returns when it is applied, or raises WaitTimeoutError with a receipt.

    Faces call the groups of verbs. `backends` and `pipeline` are for the engine's own jobs, such as a backup.
    """

    def __init__(self, settings: Settings) -> None:
        self.backends = backends = Backends(settings)
        self.settings, self.folder = settings, backends.folder
        self.worker = InlineWorker(backends)
        self.pipeline = pipeline = Pipeline(backends, self.worker)

        self.events = Events(backends, pipeline)
        self.recall = Recall(backends, pipeline)
        self.sessions = Sessions(backends, pipeline)
        self.memories = Memories(backends, pipeline)
        self.deletion = Deletion(backends, pipeline)
        self.users = Users(backends, pipeline)
        self.attachments = Attachments(backends)
        self.runs = Runs(backends, pipeline)
        self.dead_letters = DeadLetters(backends, pipeline)
        self.keys = Keys(backends)
        self.incidents = Incidents(backends)
        self.health = Health(backends, self.worker, self.runs, self.incidents)

    def open(self) -> None:
        """Refuse an unusable folder at once, and take up what an earlier process left in its log."""
        if self.settings.kafka_servers:
            return
        if not self.settings.weaviate_url and not holds_store(self.folder):
            check_writable(self.folder)
            return
        self.backends.editions.for_reading()
        tables = self.backends.tables
        queued = tables.recordings.count() or (self.settings.llm_url and tables.extractions.count())
        if self.worker.pending() or queued:
            self.worker.start()

    def warm(self) -> None:
        """Load what a search needs, and start the worker where this process is to run one."""
        _ = self.backends.searcher, self.backends.encoder()
        self.worker.start()

    def close(self, drain: bool = True) -> None:
        """Without `drain`, wait for nothing: the log keeps what is pending."""
        self.pipeline.close(drain)
        self.backends.close()


def require_store(settings: Settings) -> None:
    """Refuse a folder that holds no store. A mistyped one would pass for empty and well."""
    if not settings.weaviate_url and not holds_store(data := settings.data.expanduser()):
        missing = f"store in {data}" if data.exists() else f"folder {data}"
        where = "" if "data" in settings.model_fields_set else " here or above"
        raise NotFoundError(f"There is no {missing}{where}. Check --data; `add` and `ingest` make one.")
