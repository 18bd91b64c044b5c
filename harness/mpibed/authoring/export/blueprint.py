"""Nodes that run nothing, and record what they are given, so that an image can be built to match."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from mpibed.backends.base import Environment, File, Interpreter, Nodes, RunningCommand, Sink, agent
from mpibed.backends.base.agent_nodes import login_variables
from mpibed.cluster import Cluster
from mpibed.stand_ins import building
from mpibed.stand_ins.catalogue import FAMILY, sources
from mpibed.stand_ins.mentions import Files, mentions
from mpibed.support.errors import TestbedError
from mpibed.targets.base import Needs, Target

SHARED = PurePosixPath("/opt/shared")

_PYTHON_VERSION = (3, 11)  # of the default base, and of the one that `make base-image` makes


class Blueprint(Nodes):
    """Its paths are those of the other back ends, so that a job's messages name the same files."""

    root = PurePosixPath(agent.ROOT)
    home = PurePosixPath(agent.HOME)

    def __init__(self, cluster: Cluster, machine: str) -> None:
        self.cluster = cluster
        self.python = Interpreter(f"{agent.BIN}/.python", _PYTHON_VERSION, machine)
        self.files: dict[PurePosixPath, File] = {}
        self.shared: dict[Path, PurePosixPath] = {}
        self.steps: list[Sequence[str]] = []
        self.environments = {node.name: self.environment(node.name) for node in cluster.nodes}
        self.put({self._topology(node.name): File(node.xml) for node in cluster.nodes})

    def deploy(self, target: Target, needs: Needs) -> None:
        deployment = target.deploy(needs, self, facts=False)
        for node, environment in self.environments.items():
            environment |= deployment.environment(node)
            environment["PATH"] = ":".join([*map(str, deployment.path), environment["PATH"]])

    def add_stand_ins(self, script: str, files: Files) -> None:
        """Put the stand-ins that a script names where it looks for them. Each builds itself on first use."""
        folder = self.root / "stand-ins"
        for mention in mentions(script, files):
            program = building.built_on_first_use(mention.name, folder)
            places = [PurePosixPath("/usr/local/bin", mention.name)]
            if mention.in_home or mention.word.startswith("/"):
                places.append(self.home / (mention.in_home or mention.word))
            self.put(dict.fromkeys(places, program))
            own = f"{FAMILY[mention.name]}.c"
            self.put(
                {folder / name: File(text) for name, text in sources().items() if name == own or ".h" in name}
            )

    def _topology(self, node: str) -> PurePosixPath:
        return self.root / "hardware" / f"{node}.xml"

    def environment(self, node: str) -> Environment:
        return {
            **login_variables(self, agent.SYSTEM_PATH),
            "LANG": "C.UTF-8",
            "HWLOC_XMLFILE": str(self._topology(node)),
        }

    def configure(self, environments: Mapping[str, Environment]) -> None:
        self.environments = dict(environments)

    def put(self, files: Mapping[PurePosixPath, File]) -> None:
        self.files |= files

    def share(self, directory: Path) -> PurePosixPath:
        return self.shared.setdefault(directory, SHARED / directory.name)

    def set_up(self, what: str, argv: Sequence[str]) -> str:
        self.steps.append(argv)
        return ""

    def sent(self) -> dict[str, dict[str, int]]:
        return {}

    def kill(self) -> None:
        pass

    def get(self, directory: PurePosixPath) -> Path:
        raise TestbedError(f"cannot export this target: it reads {directory} from running nodes")

    def start(
        self, node: str, argv: Sequence[str], sink: Sink | None, *, stdin: bool = False
    ) -> RunningCommand:
        raise TestbedError(f"cannot export this target: it needs the output of {argv[0]} on running nodes")
