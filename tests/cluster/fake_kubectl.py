"""A kubectl that reaches no server. It answers from shell snippets, and notes each call."""

import json
import shlex

from podledger.inputs.cluster.kubectl import NO_DEFAULTS

# A shell script, since a whole reading makes twenty calls. An answer for one time goes before the standing one.
_SCRIPT = """#!/bin/sh
cd {folder}
printf '%s\\n' "$*" >> calls
for last; do :; done
name=$(printf %s "$last" | tr -c 'A-Za-z0-9' _)
for once in "$name".once.*; do
  if [ -f "$once" ]; then mv "$once" "$name.now"; . "./$name.now"; exit; fi
done
[ -f "$name.always" ] && . "./$name.always" && exit
. ./otherwise
"""
PODS, NODES = "/api/v1/pods?limit=10000", "/api/v1/nodes?limit=10000"


def answer(value):
    return f"printf %s {shlex.quote(json.dumps(value))}"


def page(*items, token=""):
    """As the API server lists them: the items have no kind."""
    bare = [{key: value for key, value in item.items() if key not in ("apiVersion", "kind")} for item in items]
    return answer({"metadata": {"continue": token}, "items": bare})


def failure(text):
    return f"echo {shlex.quote(text)} >&2; exit 1"


def refusal(reason, message="no"):
    return failure(f"Error from server ({reason}): {message}")


class FakeKubectl:
    def __init__(self, folder, name="kubectl"):
        self.folder = folder
        self._added = 0
        program = folder / name
        program.write_text(_SCRIPT.format(folder=shlex.quote(str(folder))))
        program.chmod(0o755)
        self.otherwise(page())
        self.serves()
        self.server("https://cluster.invalid:6443")
        self.always("/version", answer({"gitVersion": "v1.31.4-eks-1"}))
        self.context_namespace("")
        self.always("--filename=-", 'read -r body; printf %s "$body"')

    def context_namespace(self, name):
        self.always("--output=jsonpath={..namespace}", f"printf '{name}'")

    def server(self, url, tls_name=""):
        """What the kubeconfig says of the context `prod`."""
        fields = ("current-context", "clusters[0].cluster.server", "clusters[0].cluster.tls-server-name")
        query = '{"\\n"}'.join(f"{{.{field}}}" for field in fields)
        self.always(f"--output=jsonpath={query}", f"printf 'prod\\n%s\\n%s' {shlex.join([url, tls_name])}")

    def serves(self, *groups):
        self.always("/apis", answer({"groups": [{"name": name} for name in groups]}))

    def always(self, path, snippet):
        self._file(path, "always").write_text(snippet)

    def once(self, path, *snippets):
        for snippet in snippets:
            self._added += 1
            self._file(path, f"once.{self._added:03}").write_text(snippet)

    def otherwise(self, snippet):
        (self.folder / "otherwise").write_text(snippet)

    @property
    def calls(self):
        """Those that would reach a server, without the flags that every one has."""
        log = self.folder / "calls"
        lines = log.read_text().splitlines() if log.exists() else []
        return [line.replace(f" {' '.join(NO_DEFAULTS)}", "") for line in lines if "config view" not in line]

    def _file(self, path, end):
        return self.folder / ("".join(char if char.isalnum() else "_" for char in path) + f".{end}")
